import pytest
from hypothesis import given
from hypothesis import strategies as st

from gatebot.curation.leaks import find_leaks
from gatebot.curation.mining.task_draft import redact_secrets

CHECK = "assert client.retry_limit() == expected"
FIXTURE = {"client.py": "TIMEOUT = 30\n"}
SOLUTION = {"client.py": 'TIMEOUT = 45\nFLAG = "--dry-run"\n'}
HIDDEN = {"test_client.py": f'assert TIMEOUT == 45\nassert FLAG == "--dry-run"\n{CHECK}\n'}


def found(prompt="Follow the convention.", extra=None, answers=None):
    return list(find_leaks(prompt, "", FIXTURE | (extra or {}), HIDDEN, SOLUTION, answers))


@pytest.mark.parametrize("prompt", ["Wait 45.", "Wait 45s", "Add --DRY-RUN", f"Make `{CHECK}` pass"])
def test_a_prompt_that_tells(prompt):
    [leak] = found(prompt)
    assert leak.startswith("its prompt")


@pytest.mark.parametrize("prompt", ["Raise TIMEOUT from 30", "See 1450, 4.45 and 45.5", "Keep --dry-run-all"])
def test_a_prompt_that_does_not(prompt):
    assert found(prompt) == []


@pytest.mark.parametrize(
    "extra", [{"NOTES": "Use\r\n45\r\n"}, {"45.txt": ""}, HIDDEN, {"old": SOLUTION["client.py"]}]
)
def test_a_fixture_that_tells(extra):
    assert found(extra=extra)[0].startswith("its fixture gives away the answer")


def test_a_copy_of_a_solution_without_literals():
    fixture = {"sum.py": "return a - b\n", "sum.py.orig": "  return  a + b\r\n"}
    [leak] = find_leaks("Fix it.", "", fixture, {}, {"sum.py": "return a + b\n"}, None)
    assert leak == "its fixture's sum.py.orig holds all that solution/sum.py adds"


def test_listed_answers_replace_the_inferred_ones():
    assert found("Wait 45 in Lisbon", answers=["lisbon"]) == ["its prompt gives away the answer lisbon"]


WORDS = st.sampled_from(
    ["45", "45s", "4.5", "--dry-run", "dry-run", "MAX_AGE", "max_age", "a.b", "(x)", "v2", "to"]
)


@given(st.lists(WORDS), st.lists(WORDS), st.sampled_from([" ", ", ", "=", "/"]))
def test_a_mined_prompt_never_gives_its_answers_away(words, answers, gap):
    assert list(find_leaks(redact_secrets(gap.join(words), answers), "", {}, {}, {}, answers)) == []


def test_an_answer_in_the_check_command_or_in_an_old_comment_is_still_a_secret():
    solution = {"a.py": "PORT = 8443"}
    assert list(find_leaks("Use 8443.", "grep 8443 a.py", {"a.py": "PORT = 80"}, {}, solution, None)) == [
        "its prompt gives away the answer 8443"
    ]
    assert list(
        find_leaks(
            "Fix it.", "", {"a.py": "PORT = 80 # not 8443"}, {"t": "test $PORT = 8443"}, solution, None
        )
    ) == ["its fixture gives away the answer 8443, in a.py"]
