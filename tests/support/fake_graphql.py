"""The fake GitHub's answers to gatebot's two GraphQL queries, of which it reads only the sizes."""

import re

# GitHub's own agents: their logins in REST and in events, and their Apps' slugs. The last is made up.
AGENTS = {"Copilot": "copilot-swe-agent", "Newcomer": "new-code-agent"}


def find_app_slug(login):
    """Return the slug of the App that has this login in REST, or None for a person."""
    if login.endswith("[bot]"):
        return login.removesuffix("[bot]")
    return AGENTS.get(login)


def answer(github, query, variables):
    if "number" in variables:
        return _answer_thread(github, query, variables)
    return _answer_open_pulls(github, query, variables)


def _answer_thread(github, query, variables):
    size, start = int(re.search(r"first: (\d+)", query)[1]), int(variables["after"] or 0)
    comments = [comment for comment in github.comments if comment["issue"] == variables["number"]]
    nodes = [
        {
            "body": c["body"],
            "author": _describe_actor(c["user"]),
            "lastEditedAt": c.get("edited") and "2026-01-01T00:00:00Z",
        }
        for c in comments[start : start + size]
    ]
    more = {"hasNextPage": start + size < len(comments), "endCursor": str(start + size)}
    author = github.pulls[variables["number"]]["author"]
    pull = {
        "author": _describe_actor(author and {"login": author}),
        "comments": {"pageInfo": more, "nodes": nodes},
    }
    return {"data": {"repository": {"pullRequest": pull}}}


def _answer_open_pulls(github, query, variables):
    """Return a page of pull requests. One may name, as its `fault`, a field that fails."""
    size, comments = map(int, re.findall(r"first: (\d+)", query))
    start, tips = int(variables["after"] or 0), github.tips()
    numbers = [number for number, pull in github.pulls.items() if pull["state"] == "open"]
    nodes, errors = [], []
    for index, number in enumerate(numbers[start : start + size]):
        node, fault = _describe_pull(github, number, tips, comments), github.pulls[number].get("fault")
        if fault:
            errors.append({"path": ["repository", "pullRequests", "nodes", index, fault]})
            node["commits"]["nodes"][0]["commit"]["status"] = None
        nodes.append(None if fault == "number" else node)
    more = {"hasNextPage": start + size < len(numbers), "endCursor": str(start + size)}
    data = {"repository": {"pullRequests": {"pageInfo": more, "nodes": nodes}}}
    return {"data": data} | ({"errors": errors} if errors else {})


def _describe_pull(github, number, tips, limit):
    pull = github.pull(number, tips)
    head = pull["head"]["sha"]
    contexts = {
        "gate": _describe_status(github.status(head, "gatebot")),
        "record": _describe_status(github.status(head, "gatebot/evidence")),
    }
    comments = [
        {"body": c["body"], "author": _describe_actor(c["user"])}
        for c in github.comments
        if c["issue"] == number
    ]
    commit = {"oid": head, "status": contexts if any(contexts.values()) else None}
    return {
        "number": number,
        "headRefName": pull["head"]["ref"],
        "headRefOid": head,
        "baseRefName": pull["base"]["ref"],
        "isCrossRepository": pull["head"]["repo"] != pull["base"]["repo"],
        "author": _describe_actor(pull["user"]),
        "comments": {"nodes": comments[:limit]},
        "commits": {"nodes": [{"commit": commit}]},
    }


def _describe_status(status):
    if status is None:
        return None
    return {
        "context": status["context"],
        "state": status["state"].upper(),
        "description": status["description"],
        "targetUrl": status["target_url"],
        "creator": _describe_actor(status["creator"]),
    }


def _describe_actor(user):
    """Return a user as GraphQL gives it: a bot's login is its App's slug."""
    if user:
        slug = find_app_slug(user["login"])
        return {"__typename": "Bot" if slug else "User", "login": slug or user["login"]}
    return None
