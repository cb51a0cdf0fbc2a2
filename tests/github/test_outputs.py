"""Both arms' answers, carried from the job that runs to the job that reports."""

from tests.support.project import answering, commit_base


def test_the_comment_has_both_outputs_of_a_case_that_is_not_the_same(github, propose):
    metrics = {"same": {"goal": "hold", "margin": 0}}
    commit_base(github.repo, answering('{"output": "as before"}'), grader="same", metrics=metrics)
    run = propose({"system.py": answering('{"output": "otherwise" if i == 2 else "as before"}')}, "evolve/a")
    run.all()
    assert "| Output | `as before` | `otherwise` |" in github.comments[0]["body"]
