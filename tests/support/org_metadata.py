"""The SOAP calls of the simulated org: deploy, retrieve and anonymous Apex."""

import base64
import io
import zipfile
from xml.etree import ElementTree
from xml.sax.saxutils import escape

from tests.support import org_apex, org_shared
from tests.support.org_schema import OrgFaultError

# Where each type's files lie in a package. A bundle is a folder.
_PLACES = {
    "ApexClass": "classes/{}.cls",
    "ApexTrigger": "triggers/{}.trigger",
    "LightningComponentBundle": "lwc/{}/",
    "Flow": "flows/{}.flow",
    "PermissionSet": "permissionsets/{}.permissionset",
}
_NAMESPACE = org_shared.NAMESPACE


def _xml(name, value):
    if isinstance(value, list):
        return "".join(_xml(name, item) for item in value)
    if value is None:
        return f'<{name} xsi:nil="true"/>'
    if isinstance(value, dict):
        return f"<{name}>{''.join(_xml(*item) for item in value.items())}</{name}>"
    return f"<{name}>{str(value).lower() if isinstance(value, bool) else escape(str(value))}</{name}>"


def envelope(body, header=""):
    return (
        '<?xml version="1.0" encoding="UTF-8"?><soapenv:Envelope xmlns:soapenv="http://schemas.xmlsoap.org/soap/envelope/"'
        f' xmlns="{_NAMESPACE}" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance">'
        f"{header and f'<soapenv:Header>{header}</soapenv:Header>'}"
        f"<soapenv:Body>{body}</soapenv:Body></soapenv:Envelope>"
    )


def fault(code, message):
    return envelope(_xml("soapenv:Fault", {"faultcode": f"sf:{code}", "faultstring": f"{code}: {message}"}))


def _members(element):
    return [
        (kind.findtext("{*}name"), member.text)
        for kind in element.iterfind(".//{*}types")
        for member in kind.iterfind("{*}members")
    ]


def _files_of(files, kind, name):
    place = _PLACES[kind].format(name)
    start = place.partition("*")[0].lower()
    return {path: data for path, data in files.items() if path.lower().startswith(start)}


def _deploy(org, call):
    with zipfile.ZipFile(io.BytesIO(base64.b64decode(call.findtext("{*}ZipFile")))) as archive:
        files = {name: archive.read(name) for name in archive.namelist() if not name.endswith("/")}
    if call.findtext(".//{*}singlePackage") != "true":
        files = {name.partition("/")[2]: data for name, data in files.items()}
    job = {"id": org.new_id("0Af"), "files": files, "checkOnly": call.findtext(".//{*}checkOnly") == "true"}
    job |= {"runTests": [test.text for test in call.iterfind(".//{*}runTests")], "canceled": False}
    org.deploys.append(job | {"testLevel": call.findtext(".//{*}testLevel") or "NoTestRun"})
    org.settle()
    return {"done": False, "id": job["id"], "state": "Queued"}


def _test_result(org, job, after):
    tests = org_apex.outcomes(org, after, job["runTests"]) if job["testLevel"] != "NoTestRun" else []
    failures = [
        {"name": name, "methodName": method, "message": failure, "stackTrace": org_apex.stack(name, method), "time": 20}
        for name, method, failure in tests
        if failure
    ]
    covered = [
        {"name": name, "type": "Class", "numLocations": len(hit + missed), "numLocationsNotCovered": len(missed)}
        | {"locationsNotCovered": [{"column": 0, "line": line, "numExecutions": 0} for line in missed]}
        for name, (hit, missed) in org_apex.coverage(after).items()
    ]
    passed = [{"name": name, "methodName": method, "time": 20} for name, method, failure in tests if not failure]
    counts = {"numFailures": len(failures), "numTestsRun": len(tests), "totalTime": 20 * len(tests)}
    return counts | {"failures": failures, "successes": passed, "codeCoverage": covered if tests else []}


def _applied(after, files, kind, name, deleted):
    """The org's files with one component deployed or deleted; its file; its old content and its new."""
    if kind in _PLACES:
        old, new = _files_of(after, kind, name), _files_of(files, kind, name)
        kept = {path: data for path, data in after.items() if path not in old}
        return kept | new, _PLACES[kind].format(name).rstrip("/"), old, new
    old, new = org_shared.held(after, kind, name), org_shared.held(files, kind, name)
    after = org_shared.merged(after, kind, name, new, old if deleted else ())
    return after, org_shared.locate(kind, name)[1], old, {key: text.encode() for key, text in new.items()}


def process(org, job):
    files, after = job["files"], dict(org.metadata)
    added = _members(ElementTree.fromstring(files["package.xml"]))
    removed = _members(ElementTree.fromstring(files.get("destructiveChangesPost.xml", "<none/>")))
    successes, failures = [], []
    named = {org_shared.locate(kind, name)[1] for kind, name in added if kind not in _PLACES}
    for path in {path for path in files if path.endswith((".object", ".labels", ".workflow", ".sharingRules"))} - named:
        message = {"componentType": "CustomObject", "fullName": path, "fileName": path}
        failures.append(message | {"problem": "Not in package.xml", "problemType": "Error"})
    for kind, name in added + removed:
        after, path, old, new = _applied(after, files, kind, name, deleted := (kind, name) in removed)
        message = {"componentType": kind, "fullName": name, "fileName": path, "deleted": deleted}
        message |= {"created": not old, "changed": bool(new) and old != new, "success": True}
        code, mark, _ = b"".join(new.values()).partition(b"SYNTAX_ERROR")
        if mark or not (new or deleted):
            problem = "Unexpected token 'SYNTAX_ERROR'." if mark else "It was named in package.xml, but not found"
            place = {"lineNumber": code.count(b"\n") + 1, "columnNumber": 1}
            failures.append(message | place | {"success": False, "problem": problem, "problemType": "Error"})
        else:
            successes.append(message)
    tests = _test_result(org, job, {} if failures else after)
    status = "Canceled" if job["canceled"] else "Failed" if failures or tests["numFailures"] else "Succeeded"
    if status == "Succeeded" and not job["checkOnly"]:
        org.metadata = after
    successes.append({"componentType": "", "fullName": "package.xml", "fileName": "package.xml", "success": True})
    job["result"] = {
        "details": {"componentFailures": failures, "componentSuccesses": successes, "runTestResult": tests},
        "done": True,
        "numberComponentErrors": len(failures),
        "numberComponentsDeployed": len(successes) - 1,
        "numberComponentsTotal": len(added + removed),
        "numberTestErrors": tests["numFailures"],
        "numberTestsCompleted": len(tests["successes"]),
        "numberTestsTotal": tests["numTestsRun"],
        "status": status,
        "success": status == "Succeeded",
    }


def _job(org, job_id):
    if not (job := next((job for job in org.deploys if job["id"] == job_id), None)):
        raise OrgFaultError("INVALID_CROSS_REFERENCE_KEY", "No result found")
    return job


def _deploy_status(org, call):
    org.settle()
    job = _job(org, call.findtext("{*}asyncProcessId"))
    running = {"done": False, "status": "InProgress", "success": False, "details": {}}
    running |= {"numberComponentsDeployed": 0, "numberComponentsTotal": job["files"]["package.xml"].count(b"<members>")}
    return {"id": job["id"], "checkOnly": job["checkOnly"]} | job.get("result", running)


def _cancel(org, call):
    job = _job(org, call[0].text)
    job["canceled"] = True
    org.settle()
    return {"done": True, "id": job["id"]}


def _retrieve(org, call):
    folder = "" if call.findtext(".//{*}singlePackage") == "true" else "unpackaged/"
    archive, properties, messages, found, shared = io.BytesIO(), [], [], [], {}
    with zipfile.ZipFile(archive, "w") as package:
        for kind, name in _members(call):
            files = (_files_of if kind in _PLACES else org_shared.held)(org.metadata, kind, name)
            # An object's file comes back, empty, for a field that it lacks.
            if kind not in _PLACES and org_shared.locate(kind, name)[1] in org.metadata:
                shared = org_shared.merged(shared, kind, name, files)
            if name in org.withheld or not (files or name == "*"):
                problem = org.withheld.get(name, f"Entity of type '{kind}' named '{name}' cannot be found")
                messages.append({"fileName": f"{folder}package.xml", "problem": problem})
                continue
            if kind not in _PLACES:
                found.append({"members": name, "name": kind})
                continue
            for path, data in files.items():
                package.writestr(folder + path, data)
            for unit in {path.split("/")[1].partition(".")[0] for path in files}:
                place = folder + _PLACES[kind].format(unit).rstrip("/")
                properties.append({"fileName": place, "fullName": unit, "type": kind, "id": org.new_id("01p")})
                found.append({"members": unit, "name": kind})
        for path, data in shared.items():
            package.writestr(folder + path, data)
            kind = next(kind for kind, place in org_shared.PARENTS.items() if path.startswith(place.partition("{")[0]))
            properties.append({"fileName": folder + path, "fullName": path.split("/")[1].split(".")[0], "type": kind})
        manifest = f'<Package xmlns="{_NAMESPACE}">{_xml("types", found)}<version>64.0</version></Package>'
        package.writestr(f"{folder}package.xml", f'<?xml version="1.0" encoding="UTF-8"?>\n{manifest}')
    properties.append({"fileName": f"{folder}package.xml", "fullName": f"{folder}package.xml", "type": "Package"})
    job_id = org.new_id("09S")
    result = {"done": True, "fileProperties": properties, "id": job_id, "messages": messages, "status": "Succeeded"}
    org.retrieves[job_id] = result | {"success": True, "zipFile": base64.b64encode(archive.getvalue()).decode()}
    return {"done": False, "id": job_id, "state": "Queued"}


_CALLS = {
    "deploy": _deploy,
    "checkDeployStatus": _deploy_status,
    "cancelDeploy": _cancel,
    "retrieve": _retrieve,
    "checkRetrieveStatus": lambda org, call: org.retrieves[call.findtext("{*}asyncProcessId")],
}


def answer(org, request):
    call = ElementTree.fromstring(request).find("{*}Body")[0]
    name, header = call.tag.rpartition("}")[2], ""
    if name == "executeAnonymous":
        result, log = org_apex.execute(org, call.findtext("{*}apexcode"))
        header = _xml("DebuggingInfo", {"debugLog": log})
    else:
        result = _CALLS[name](org, call)
    return envelope(_xml(f"{name}Response", {"result": result}), header)
