"""Knows the several logins under which GitHub shows one account."""

BOT_SUFFIX = "[bot]"
DEPENDABOT = "dependabot[bot]"
# REST and events show GitHub's own agents under a short name with no suffix. GraphQL shows their App's slug.
AGENT_SLUGS = {
    "copilot": "copilot-swe-agent",
    "claude": "anthropic-code-agent",
    "codex": "openai-code-agent",
}


def is_bot(login: str) -> bool:
    """Return whether a login, as the REST API spells it, is an App's."""
    return login.endswith(BOT_SUFFIX) or login.lower() in AGENT_SLUGS


def list_spellings(login: str) -> set[str]:
    """Return, in lower case, each name that a maintainer may have copied from GitHub for this account."""
    login = login.lower()
    if not is_bot(login):
        return {login}
    name = login.removesuffix(BOT_SUFFIX)
    names = {name}
    for short_name, slug in AGENT_SLUGS.items():
        if login in (short_name, slug + BOT_SUFFIX):
            names = {short_name, slug}
    # As GraphQL, commits and the gh command show an App.
    return {spelling for name in names for spelling in (name, name + BOT_SUFFIX, f"app/{name}")}
