"""A small project whose suite is real pytest, and to whose tests a pull request may add."""

import sys

APPROVED = "change\n\nEval-Change-Approved: A Maintainer\n"
PYTEST = f"PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 {sys.executable} -m pytest tests -p no:cacheprovider"
CONFIG = f"""\
[protect]
add_only = ["tests/**"]
approvals = ["trailer"]

[sandbox]
mode = "off"

[suites.tests]
run = '{PYTEST} --junitxml="$GATEBOT_OUT"'
format = "junit"
rounds = 1
max_regressed = 0
metrics.passed = {{ goal = "hold", margin = 0 }}
"""


def check(name, value, imported=None):
    """A test that one of app.py's values is as expected."""
    imported = imported or name
    return f"from app import {imported}\ndef test_{name}():\n    assert {imported} == {value}\n"


FILES = {
    "gatebot.toml": CONFIG,
    "app.py": "price, tax = 1, 1\n",
    "tests/test_price.py": check("price", 1),
    "tests/test_tax.py": check("tax", 1),
}
