import json

import pytest

from codeloop_jupyter.events import Answer
from codeloop_jupyter.host import Host
from codeloop_jupyter.tools.org_guard import UNKNOWN_ORG, red_gate_for_code, red_gate_for_shell
from tests.support.user import YES, User


@pytest.fixture
def context(user, monkeypatch):
    """Nothing is run with it, and there is no CLI to ask for the default org."""
    monkeypatch.setenv("PATH", "")
    with user.session.work("", {}, user) as context:
        yield context


@pytest.mark.parametrize(
    "command",
    [
        "sf project deploy start",
        "sf project deploy start --dry-run",
        "sf deploy project start",
        "sfdx force:source:push",
        "SF project deploy start",
        "sf some-plugin list",
        "sf --json data delete record",
        "sf api request rest /services/data --method DELETE",
        "sf org auth show-access-token",
        "sf config set target-org acme",
        "sf data $VERB",
        "/usr/local/bin/sf apex run --file x.apex",
        "./node_modules/.bin/sf apex run",
        "npx @salesforce/cli apex run",
        "'s'f apex run",
        "sf \\\n apex run",
        "sf org list && sf apex run",
        "sf org list\nsf apex run",
        "sf org list; (sf apex run)",
        "sf org list 2>&1 & sf apex run",
        "ID=$(sf data create record)",
        'echo "$(sf apex run)"',
        'sf data query --query "`sf apex run`"',
        "CI=1 env A=b sf apex run",
        "CLI=sf; $CLI apex run",
        "${CLI:-sf} apex run",
        "sudo -u me sf apex run",
        "for o in a b; do sf apex run -o $o; done",
        "ls *.apex | xargs -n1 sf apex run -f",
        "bash -c 'sf apex run'",
        "echo sf apex run | sh",
        "python -c 'import simple_salesforce'",
        "sf apex run 'unclosed",
    ],
)
def test_what_may_write_gets_the_red_gate(context, command):
    assert red_gate_for_shell(command, context)


@pytest.mark.parametrize(
    "command",
    [
        "sf --version",
        "sf org list --json 2>&1 | jq .result",
        "sf data query -q \"SELECT Id FROM Account WHERE Name = 'sf; delete'\" -o acme > out.csv",
        "sfdx force:data:soql:query -q 'SELECT Id FROM Account'",
        "sf config get target-org",
        "sf project deploy start --help",
        "cd app && sf project retrieve start -m ApexClass",
        "# sf apex run isn't needed\nls",
        "cat sfdx-project.json; ls .sf sf/ .sfdx",
        "grep -rn 'sf project deploy' .",
        "git commit -m 'Explain sf project deploy'",
        "which sf",
        "ln -sf a b",
        "python report.py --city SF --out sf.csv",
        "pytest -q",
    ],
)
def test_reads_and_mentions_do_not(context, command):
    assert not red_gate_for_shell(command, context)


def test_the_workspaces_own_scripts_are_looked_into(context, root):
    (root / "ship.sh").write_text("set -e\n# Don't run twice\nsf project deploy start\n")
    (root / "look.sh").write_text("sf org list\nsh look.sh\n")
    (root / "load.py").write_text("import subprocess\nsubprocess.run(['sf', 'apex', 'run'])\n")
    (root / "package.json").write_text(json.dumps({"scripts": {"ship": "sh ship.sh", "test": "jest"}}))
    commands = ("./ship.sh", "bash ship.sh", "npm run ship", "python load.py", "cat ship.sh", "sh look.sh", "npm test")
    assert [bool(red_gate_for_shell(command, context)) for command in commands] == [True] * 4 + [False] * 3


@pytest.mark.parametrize(
    ("command", "is_red"),
    [
        ("cd app && ./ship", True),
        ("cd app; cd jobs; python load.py", True),
        ("bash app/ship", True),
        ("sh app/all.sh", True),
        ("cd app && npm run ship", True),
        ("npm --prefix app run ship", True),
        ("make -C app", True),
        ("node app/ship.js", True),
        ("cd app && npm test", False),
        ("cd app && python sound.py ship", False),
    ],
)
def test_scripts_in_other_folders(context, root, command, is_red):
    (root / "app/jobs").mkdir(parents=True)
    scripts = {
        "ship": "sf project deploy start\n",
        "all.sh": 'cd "$(dirname "$0")"\n./ship\n',
        "package.json": json.dumps({"scripts": {"ship": "./ship", "test": "jest"}}),
        "Makefile": "all:\n\t@sf project deploy start\n",
        "ship.js": "execSync(`sf project deploy start -o ${org}`)",
        "jobs/load.py": "os.system('cd .. && sf apex run')",
        "sound.py": "import soundfile as sf\nsf.read('a.wav')",
    }
    for name, text in scripts.items():
        (root / "app" / name).write_text(text)
    assert bool(red_gate_for_shell(command, context)) == is_red
    assert bool(red_gate_for_code(f"x = 1\n!{command}", context)) == is_red


def test_kernel_code_that_runs_a_script(context, root):
    (root / "load.py").write_text("import simple_salesforce\n")
    codes = ("%run load.py", "subprocess.run([sys.executable, 'load.py'], check=True)", "open('load.py').read()")
    assert [bool(red_gate_for_code(code, context)) for code in codes] == [True, True, False]


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("sf apex run -o acme", "acme"),
        ("sf apex run --target-org='client uat' && sf apex run test -o 'client uat'", "client uat"),
        ("sfdx force:source:push -u a@b.c", "a@b.c"),
        ("sf apex run -o uat && sf apex run -o acme", UNKNOWN_ORG),
        ("sf apex run -o $ORG", UNKNOWN_ORG),
        ("sf apex run", UNKNOWN_ORG),
    ],
)
def test_the_name_to_type(context, command, name):
    assert red_gate_for_shell(command, context).org == name


def test_bash_asks_for_the_default_orgs_name(org, user, root):
    (root / "x.apex").write_text("System.debug('x');")
    command = "sf apex run --file x.apex"
    assert user.will(YES, Answer(True, typed="yes")).tool("bash", command=command)["status"] == "denied"
    assert (user.questions[1].must_type, org.scripts) == ("uat", [])
    user.will(YES, Answer(False)).tool("bash", command=f"SF_TARGET_ORG=acme {command}")
    assert user.questions[3].must_type == UNKNOWN_ORG


@pytest.mark.parametrize(
    ("code", "is_red"),
    [
        ("!sf project deploy start", True),
        ("subprocess.run(['sfdx', 'force:source:push'])", True),
        ("from simple_salesforce import Salesforce", True),
        ("sf.Account.delete(id)", True),
        ("norm.sf(1.96)", False),
        ("df[df.city == 'SF']", False),
        ("json.load(open('sfdx-project.json'))", False),
    ],
)
def test_kernel_code(context, code, is_red):
    assert bool(red_gate_for_code(code, context)) == is_red


def test_kernel_code_that_uses_a_connection_under_another_name(root):
    class Kernel(Host):
        def namespace(self):
            return {"crm": type("Salesforce", (), {"__module__": "simple_salesforce.api"})(), "rows": []}

    user = User(Kernel())
    with user.session.work("", {}, user) as context:
        assert red_gate_for_code("crm.Account.delete(rows[0])", context)
        assert not red_gate_for_code("len(rows)", context)
