"""How a project writes its triggers and its tests, as seen in its own code."""

from collections import Counter
from collections.abc import Iterator

from ..errors import UsageError
from .apex.loading import APEX_ENDINGS, load
from .apex.model import Class
from .apex.operations import find_operations
from .apex.program import Program
from .apex.values import Values
from .collector import collector_paused
from .sources import PathLike, Scope, whole_project

_TEST_NAMES = ("{}Test", "{}_Test", "{}Tests", "{}_Tests", "{}_TEST", "Test{}", "Test_{}", "TEST_{}")
_MOST_TRIGGERS = 30


def conventions(folder: PathLike, scope: Scope) -> list[str]:
    project = whole_project(scope.locate(folder), scope)
    with collector_paused():
        program = Program(load(project.files(scope, APEX_ENDINGS), scope), project.namespace)
        if not program.files:
            raise UsageError(f"{folder} holds no Apex.")
        folders = Counter(
            file.source.path.rpartition("/")[0] for file in program.files if not any(c.is_test for c in file.classes)
        ) or Counter(["."])
        lines = [f"Most Apex is in {folders.most_common(1)[0][0] or '.'}/, each file with a -meta.xml beside it."]
        if project.api_version:
            lines.append(f"API version: {project.api_version}.")
        return [*lines, *_triggers(program), *_tests(program), *_access(program)]


def _shares(counts: Counter[str], most: int = 3) -> str:
    return ", ".join(f"{name} ({count:,})" for name, count in counts.most_common(most) if count)


def _triggers(program: Program) -> Iterator[str]:
    triggers = [owner for owner in program.all_classes if owner.kind == "trigger"]
    bases: Counter[Class] = Counter()
    yield "Triggers (add to an object's existing one, in the same way):" if triggers else "There are no triggers."
    for number, trigger in enumerate(triggers):
        body = trigger.methods[0]
        used = (program.classes.get(program.type_of(expr)) for expr in (*body.calls, *body.members))
        handlers = list(dict.fromkeys(owner for owner in used if owner and owner.kind == "class"))
        bases.update({base for handler in handlers for base in program.lineage(handler)})
        if number < _MOST_TRIGGERS:
            logic = f"calls {', '.join(each.label for each in handlers[:3])}" if handlers else "holds its own logic"
            name = trigger.file.spelled_anywhere(trigger.object)
            yield f"  {trigger.file.source.path}: on {name} ({', '.join(trigger.events)}), {logic}"
    for base, count in bases.most_common(1):
        if count > 1 or not {"abstract", "virtual"}.isdisjoint(base.modifiers):
            yield f"The trigger framework is {base.label} ({base.file.source.path})."


def _tests(program: Program) -> Iterator[str]:
    tests = [method for method in program.methods if method.is_test]
    classes = list(dict.fromkeys(method.owner for method in tests))
    if not classes:
        yield "There are no tests."
        return
    labels = {owner.label for owner in classes}
    tested = [owner.label for owner in program.classes.values() if not owner.is_test]
    names = Counter(form.format("Foo") for name in tested for form in _TEST_NAMES if form.format(name) in labels)
    calls = [call for method in program.methods if method.in_test_code for call in method.calls]
    styles = Counter(
        "Assert.areEqual" if "assert." in call.dotted else "System.assertEquals"
        for call in calls
        if call.dotted.startswith(("assert.", "system.assert"))
    )
    setups = sum(any("testsetup" in method.annotations for method in owner.methods) for owner in classes)
    helpers = Counter(
        f"{callee.owner.label} in {callee.owner.file.source.path}"
        for call in calls
        for callee in program.callees(call)
        if callee.owner.file is not call.method.owner.file and (callee.in_test_code or "test" in callee.owner.key)
    )
    facts = {
        "The test class of Foo is named": _shares(names),
        "Assertions": _shares(styles),
        "Test classes with @TestSetup": f"{setups:,} of {len(classes):,}",
        "Test data and helpers come from": _shares(helpers),
        "A test to follow": sorted(classes, key=lambda owner: len(owner.file.source.text))[
            len(classes) // 2
        ].file.source.path,
    }
    yield from (f"{title}: {fact}." for title, fact in facts.items() if fact)


def _access(program: Program) -> Iterator[str]:
    code, values = [owner for owner in program.classes.values() if not owner.is_test], Values(program)
    sharing = Counter(word for owner in code for word in owner.modifiers if word.endswith("sharing"))
    operations = (
        each for owner in code for method in owner.methods for each in find_operations(method, program, values)
    )
    modes = Counter(f"{each.mode or 'no'} mode stated" for each in operations if each.access)
    yield from (
        f"{title}: {_shares(counts)}." for title, counts in (("Sharing", sharing), ("Queries and DML", modes)) if counts
    )
