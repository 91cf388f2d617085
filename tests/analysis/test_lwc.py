import pytest

META = "<LightningComponentBundle><apiVersion>64.0</apiVersion>{}</LightningComponentBundle>"
APEX = """public class Api {
    @AuraEnabled(Cacheable = true) public static void cached(Id recordId) { }
    @AuraEnabled public static void save(Id recordId) { }
    public static void plain() { }
    @AuraEnabled public void instance() { }
}"""
IMPORTS = "import cached from '@salesforce/apex/Api.cached'; import save from '@salesforce/apex/Api.save';"


def component(members="", html="", imports="", meta="", base="LightningElement", name="card"):
    script = f"import {{ LightningElement, api, wire }} from 'lwc'; {IMPORTS}\n{imports}\n"
    return {
        "classes/Api.cls": APEX,
        f"lwc/{name}/{name}.js": f"{script}export default class C extends {base} {{\n{members}\n}}",
        f"lwc/{name}/{name}.html": f"<template>\n{html}\n</template>",
        f"lwc/{name}/{name}.js-meta.xml": META.format(meta),
    }


@pytest.mark.parametrize(
    ("rule", "names"),
    [("LwcApexMethodMissing", ["Api.gone", "Gone.a"]), ("LwcApexNotAuraEnabled", ["Api.plain", "Api.instance"])],
)
def test_imports(marked, rule, names):
    lines = [f"import m{n} from '@salesforce/apex/{name}'; // !!" for n, name in enumerate(names)]
    marked(rule, component(imports="\n".join([*lines, "import x from '@salesforce/apex/other.Package.a';"])))


def test_wires_and_parameters(marked):
    marked("LwcWireNotCacheable", component("@wire(cached) a;\n@wire(save) b; // !!"))
    members = (
        "@wire(cached, { recordID: 1 }) a; // !!\nb(recordId) { save({ recordId, ...rest });\nsave({ id: 1 }); // !!\n}"
    )
    marked("LwcApexParameterUnknown", component(members))


def test_bindings(marked):
    html = """<p title={title}>{label} {late} {rows.length} a < b</p> <!-- {gone} --> <input value={title}/>
        <p>{lable}</p> <!-- !! -->
        <template for:each={rows} for:item="row" for:index="i"><p key={row.id}>{row.a} {i}</p></template>
        <template iterator:myIt={rows}><p key={myIt.value.id}>{myIt.first}</p></template>
        <p
          hidden={row.a}></p> <!-- !! -->"""
    members = "@api title; rows = []; get label() { this.late = 1; }"
    assert marked("LwcUnknownBinding", component(members, html))[0].fix == "Did you mean label?"


def test_what_a_wire_reacts_to(marked):
    members = """@api recordId; @wire(cached, { recordId: '$recordId' }) a;
        @wire(cached, { recordId: "$a.data.Id", plain: 'text', price: '$5', ...rest }) b;
        @wire(cached, { recordId: '$recordID' }) c; // !!"""
    assert marked("LwcUnknownBinding", component(members))[0].fix == "Did you mean $recordId?"


def test_handlers_and_inheritance(marked):
    html = "<a onclick={own} onblur={inherited}></a>\n<a onclick={gone}></a> <!-- !! -->"
    files = component("inherited() {}", name="base") | component(
        "own = () => 1;", html, "import B from 'c/base';", base="B"
    )
    unknown_base = component("", "<a onclick={any}></a>", "import B from 'other/base';", base="B", name="far")
    marked("LwcUnknownHandler", files | unknown_base)


def test_keys(marked):
    html = """<template for:each={rows} for:item="row" for:index="i">
            <p key={row.id}><b>x</b></p>
            <p></p> <!-- !! -->
            <template lwc:if={row.a}><br></template> <!-- !! -->
            <p key={i}></p> <!-- !! -->
        </template>
        <li for:each={rows} for:item="row"></li> <!-- !! -->
        <p></p>"""
    marked("LwcMissingKey", component("rows;", html))


def test_api_writes_and_html(marked):
    members = "@api value; @api set size(v) { this._size = v; }\na() { this.size = 1;\nthis.value += 1; // !!\n}"
    marked("LwcApiReassignment", component(members))
    members = "a(e, t) { e.innerHTML = '';\ne.innerHTML = t; // !!\ne.insertAdjacentHTML('afterend', t); // !!\n}"
    marked("LwcInnerHtml", component(members))


def test_unhandled_errors(marked):
    members = """
        a() { save().then(() => 1).finally(() => 2); } // !!
        b() { save().then(() => 1).catch(() => 2); save().then(ok, bad); }
        async c() { await save(); } // !!
        async d() { try { await save(); await this.e(); } catch (error) { this.error = error; } }
        async e() { await save(); }
        f() { try { save(); } catch (error) { } } // !!
        async g() { try { await Promise.all([save()]); } finally { } } // !!
        @wire(cached) h({ data }) { } // !!
        @wire(cached) i({ data, error }) { }
        @wire(cached) j(result) { this.kept = result; }
        @wire(cached) k; // !!
        @wire(cached) shown;
    """
    marked("LwcUnhandledError", component(members, "{shown.error}"))


def test_metadata(marked):
    meta = """<isExposed>false</isExposed><targets>
        <target>lightning__AppPage</target> <!-- !! -->
        <target>lightning_HomePage</target> <!-- !! -->
        </targets><targetConfigs>
        <targetConfig targets="lightning__AppPage, lightning__RecordPage"> <!-- !! -->
        <property name="title"/>
        <property name="hidden"/> <!-- !! -->
        </targetConfig></targetConfigs>"""
    marked("LwcMetadata", component("@api title; hidden;", meta=meta) | {"lwc/bare/bare.js": "// !!"})


def test_files_that_do_not_parse(marked):
    marked("ParseError", component("a() { 1 +* 2; } // !!") | {"lwc/card/card.js-meta.xml": "<a>\n</b> <!-- !! -->"})
