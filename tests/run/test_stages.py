import json

import pytest

from gatebot.run.experiment import draw_round
from tests.support.project import commit_base, system

SEEDED = "random.seed(os.environ['GATEBOT_SEED'])"


@pytest.fixture
def staged(repo, gatebot, tmp_path):
    commit_base(repo, system("random.random()", SEEDED), rounds=3)
    repo.commit("topic", {"system.py": system("random.random() + 0.2 + i / 100", SEEDED)})

    def stage(command, *arguments):
        return gatebot(command, *arguments, "--json", cwd=repo.path)

    stage.folder = tmp_path / "run"
    assert stage("plan", "main", "topic", "--out", stage.folder, "--seed", 7).code == 0
    stage.round = lambda number: stage.folder / f"results/main/shard-1/round-{number}.json"
    return stage


def test_the_stages_give_what_gate_gives(staged, gatebot):
    assert staged("run", staged.folder).json["rounds"] == 3
    judged = gatebot("judge", staged.folder, "--json")  # outside the repository
    assert gatebot("report", staged.folder, "--json").json == judged.json
    assert (staged.folder / "comment.md").exists()
    assert judged.code == 0
    assert staged("gate", "main", "topic", "--seed", 7).json["metrics"] == judged.json["metrics"]


def test_an_unfinished_run_is_an_error_and_goes_on_where_it_stopped(staged):
    assert staged("judge", staged.folder).codes == ["missing-results"]
    staged("run", staged.folder)
    first = staged.round(1).stat()
    staged.round(3).unlink()
    ran = staged("judge", staged.folder)
    assert (ran.code, ran.codes) == (2, ["missing-results"])
    assert staged("run", staged.folder).json["rounds"] == 1
    assert staged.round(1).stat().st_ino == first.st_ino
    assert staged("judge", staged.folder).code == 0


def edit(path, change):
    document = json.loads(path.read_text())
    change(document)
    path.write_text(json.dumps(document))


@pytest.mark.parametrize(
    ("damage", "code"),
    [
        (lambda s: s.round(2).write_text(s.round(2).read_text()[:200]), "invalid-document"),
        (lambda s: s.round(2).write_text(s.round(1).read_text()), "foreign-results"),
        (
            lambda s: edit(s.round(2), lambda d: d["base"]["scores"].update(accuracy=[0] * 8)),
            "altered-results",
        ),
        (lambda s: edit(s.round(2), lambda d: d.update(schema="gatebot/round/9")), "invalid-document"),
        (lambda s: edit(s.folder / "plan.json", lambda d: d.update(demand="hold")), "foreign-results"),
        (lambda s: edit(s.folder / "plan.json", lambda d: d.update(config=None)), "invalid-document"),
    ],
)
def test_damaged_evidence_never_passes(staged, damage, code):
    staged("run", staged.folder)
    damage(staged)
    ran = staged("judge", staged.folder)
    assert (ran.code, ran.codes) == (2, [code])


def test_a_plan_cannot_choose_its_cases(staged):
    edit(staged.folder / "plan.json", lambda plan: plan["populations"]["main"].popitem())
    assert staged("run", staged.folder).codes == ["plan-mismatch"]


def test_a_run_is_never_overwritten(staged):
    assert staged("plan", "main", "topic", "--out", staged.folder).codes == ["run-exists"]


def test_stages_out_of_order_say_what_comes_first(staged, tmp_path):
    assert staged("run", tmp_path / "nothing").codes == ["no-run"]
    assert "gatebot judge" in staged("report", staged.folder).json["reasons"][0]["advice"]


def test_the_order_of_arms_varies_and_follows_from_the_seed():
    draws = [draw_round(1, "main", number) for number in range(1, 201)]
    assert 70 < sum(each.first_arm % 2 for each in draws) < 130
    assert len({each.seed for each in draws}) == 200
    assert draws[0] == draw_round(1, "main", 1) != draw_round(2, "main", 1)
