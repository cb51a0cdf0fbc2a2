"""A stateful stand-in for GitHub on loopback: one repository's API, and git over HTTP.

To add an endpoint, write a method and decorate it with `route`.
"""

import base64
import copy
import io
import json
import os
import re
import subprocess
import threading
import zipfile
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit

from tests.support import fake_graphql

REPOSITORY = "acme/search"
TOKEN = "ghs_fake-token-of-the-tests"
APP, APP_TOKEN = "acme-gate", "ghs_fake-token-of-the-app"
BOT = "github-actions[bot]"
MAX_COMMENT = 65_536
API = f"/api/v3/repos/{REPOSITORY}"  # with a prefix, as on Enterprise Server
GRAPHQL = "/api/graphql"
ROUTES = []


class Request(NamedTuple):
    method: str
    path: str
    query: dict
    headers: object
    body: bytes


class Reply(NamedTuple):
    status: int
    body: object
    headers: dict = {}


@dataclass
class Fault:
    """Answer the next `times` matching requests with `status`. Status 0 drops the connection."""

    method: str
    path: str
    status: int
    times: float = float("inf")
    message: str = "Injected fault"
    headers: dict = field(default_factory=dict)
    body: dict | None = None  # in place of the message
    lands: bool = False  # the request takes effect all the same


def route(method, pattern):
    def register(handler):
        ROUTES.append((method, re.compile(pattern), handler))
        return handler

    return register


class FakeGitHub:
    def __init__(self, repo):
        self.repo = repo
        self.pulls, self.comments, self.faults, self.log = {}, [], [], []
        self.statuses, self.issues, self.artifacts = [], [], []
        self.rules = {}  # of each protected branch
        self.runs, self.permissions = [], {"maintainer": "write", "owner": "admin", "agent": "write"}
        self.workflow_states = {}  # by file name, of those that are not active
        self._uploads = []  # each artifact's run, name and zip
        self._clock = datetime(2026, 1, 1, tzinfo=UTC)
        self.exchanges = {}  # one of each kind of REST request, with its reply
        self.remaining = 1000  # of the token's REST requests
        self.before = lambda request: None  # lets a test make something happen between two requests
        self._lock = threading.Lock()

    def __enter__(self):
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.github = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    @property
    def variables(self):
        return {
            "GITHUB_SERVER_URL": self.url,
            "GITHUB_API_URL": f"{self.url}/api/v3",
            "GITHUB_REPOSITORY": REPOSITORY,
        }

    @property
    def api_log(self):
        return [(r.method, r.path.removeprefix(API)) for r in self.log if r.path.startswith(API)]

    def open_pull(self, branch, author="agent", base="main", fork=False, trunk=None):
        """Open a pull request, and return its number. Its head follows the branch. A `trunk` puts it in a stack."""
        number = len(self.pulls) + 1
        self.pulls[number] = {
            "branch": branch,
            "author": author,
            "base": base,
            "trunk": trunk,
            "state": "open",
        }
        self.pulls[number] |= {"repository": "someone/search" if fork else REPOSITORY, "draft": False}
        return number

    def add_comment(self, number, body, author=BOT):
        identifier = len(self.comments) + 1
        url = f"{self.url}{API}/issues/comments/{identifier}"
        user = author and {"login": author}
        self.comments.append({"id": identifier, "url": url, "issue": number, "body": body, "user": user})
        return self.comments[-1]

    def add_issue(self, title, body, author=BOT):
        number = len(self.issues) + 1
        issue = {"number": number, "url": f"{self.url}{API}/issues/{number}", "state": "open"}
        self.issues.append(issue | {"title": title, "body": body, "user": {"login": author}})
        return self.issues[-1]

    def comment_event(self, comment, action="created", body=None):
        """Delete the comment, or edit it to `body`, as `action` says, and return the event."""
        number = comment["issue"]
        issue = {"number": number, "state": self.pulls[number]["state"], "pull_request": {"url": self.url}}
        event = {"action": action, "issue": issue}
        if action == "edited":
            event["changes"] = {"body": {"from": comment["body"]}}
            comment |= {"body": body, "edited": True}
        if action == "deleted":
            comment["issue"] = None
        return event | {"comment": _strip_bookkeeping(comment)}

    def _tick(self):
        self._clock += timedelta(seconds=1)
        return f"{self._clock:%Y-%m-%dT%H:%M:%SZ}"

    def add_run(self, head, event="pull_request", status="completed", conclusion=None):
        identifier = len(self.runs) + 1
        run = {"id": identifier, "run_attempt": 1, "head_sha": head, "event": event, "status": status}
        run |= {"conclusion": conclusion, "run_started_at": self._tick()}
        self.runs.append(run | {"html_url": f"{self.url}/{REPOSITORY}/actions/runs/{identifier}"})
        return self.runs[-1]

    def end_run(self, run, passed, files):
        """Complete a run. `files` has the one file of each artifact that it uploaded, by the artifact's name."""
        run |= {"status": "completed", "conclusion": "success" if passed else "failure"}
        for name, path in files.items():
            data = io.BytesIO()
            with zipfile.ZipFile(data, "w") as archive:
                archive.write(path, path.name)
            self._uploads.append((run["id"], name, data.getvalue()))

    def add_status(self, commit, context, state, description="", target_url=None, author=BOT):
        status = {"context": context, "state": state, "description": description, "target_url": target_url}
        self.statuses.append(
            status | {"commit": commit, "creator": {"login": author}, "created_at": self._tick()}
        )
        return self.statuses[-1]

    def status(self, commit, context="gatebot"):
        """Return the status that GitHub shows: the newest, whoever made it."""
        return next(
            (s for s in self.statuses[::-1] if (s["commit"], s["context"]) == (commit, context)), None
        )

    @property
    def writes(self):
        return [path for method, path in self.api_log if method != "GET"]

    def pull_event(self, number):
        return {"action": "synchronize", "number": number, "pull_request": self.pull(number, self.tips())}

    def tips(self):
        refs = self.repo.git("for-each-ref", "--format=%(refname:lstrip=2) %(objectname)", "refs/heads")
        return dict(line.split(" ") for line in refs.split("\n"))

    def pull(self, number, tips):
        pull = self.pulls[number]
        return {
            "url": f"{self.url}{API}/pulls/{number}",
            "number": number,
            "state": pull["state"],
            "merged_at": pull.get("merged_at"),
            "stack": pull["trunk"] and {"base": {"ref": pull["trunk"], "sha": tips[pull["trunk"]]}},
            "user": pull["author"] and self._describe_user(pull["author"]),
            "draft": pull["draft"],
            "head": _describe_branch(pull["branch"], pull["repository"], tips),
            "base": _describe_branch(pull["base"], REPOSITORY, tips),
        }

    def _describe_user(self, login):
        slug = fake_graphql.find_app_slug(login)
        if slug:
            return {"login": login, "type": "Bot", "html_url": f"{self.url}/apps/{slug}"}
        return {"login": login, "type": "User", "html_url": f"{self.url}/{login}"}

    @route("GET", API + "/pulls")
    def _list_pulls(self, request):
        tips, state = self.tips(), request.query.get("state", "open")
        numbers = [n for n, pull in reversed(self.pulls.items()) if state in (pull["state"], "all")]
        return self._page(request, [self.pull(number, tips) for number in numbers])

    @route("GET", API + r"/pulls/(\d+)")
    def _get_pull(self, request, number):
        if int(number) not in self.pulls:
            return Reply(404, {"message": "Not Found"})
        return Reply(200, self.pull(int(number), self.tips()))

    @route("GET", API + r"/issues/(\d+)/comments")
    def _list_comments(self, request, number):
        return self._page(request, [c for c in self.comments if c["issue"] == int(number)])

    @route("POST", API + r"/issues/(\d+)/comments")
    def _create_comment(self, request, number):
        body = json.loads(request.body)["body"]
        return _reject_if_too_long(body) or Reply(201, self.add_comment(int(number), body))

    @route("PATCH", API + r"/issues/comments/(\d+)")
    def _edit_comment(self, request, identifier):
        comment, body = self.comments[int(identifier) - 1], json.loads(request.body)["body"]
        rejection = _reject_if_too_long(body)
        if rejection:
            return rejection
        comment["body"] = body
        return Reply(200, comment)

    @route("GET", API)
    def _get_repository(self, request):
        return Reply(200, {"url": f"{self.url}{API}", "default_branch": "main"})

    @route("GET", API + "/branches/(.+)")
    def _get_branch(self, request, name):
        return Reply(200, {"name": unquote(name), "protected": unquote(name) in self.rules})

    @route("GET", API + "/rules/branches/(.+)")
    def _list_rules(self, request, name):
        return self._page(request, self.rules.get(unquote(name), []))

    @route("GET", API + "/issues")
    def _list_issues(self, request):
        wanted = (request.query["state"], request.query["creator"])
        return self._page(
            request, [i for i in self.issues[::-1] if (i["state"], i["user"]["login"]) == wanted]
        )

    @route("POST", API + "/issues")
    def _create_issue(self, request):
        return Reply(201, self.add_issue(**json.loads(request.body)))

    @route("PATCH", API + r"/issues/(\d+)")
    def _edit_issue(self, request, number):
        self.issues[int(number) - 1] |= json.loads(request.body)
        return Reply(200, self.issues[int(number) - 1])

    @route("GET", API + "/actions/artifacts")
    def _list_artifacts(self, request):
        named = [each for each in self.artifacts[::-1] if each["name"] == request.query["name"]]
        return Reply(200, {"total_count": len(named), "artifacts": named})

    @route("GET", API + r"/commits/(\w+)/statuses")
    def _list_statuses(self, request, commit):
        return self._page(request, [status for status in self.statuses[::-1] if status["commit"] == commit])

    @route("POST", API + r"/statuses/(\w+)")
    def _create_status(self, request, commit):
        status = json.loads(request.body)
        if len(status["description"]) > 140 or max(status["description"], default="") > "\uffff":
            return Reply(422, {"message": "Validation Failed"})
        author = f"{APP}[bot]" if APP_TOKEN in request.headers["Authorization"] else BOT
        return Reply(201, self.add_status(commit, **status, author=author))

    @route("GET", API + "/collaborators/(.+)/permission")
    def _get_permission(self, request, login):
        if login in fake_graphql.AGENTS:
            return Reply(404, {"message": f"{login} is not a user"})
        return Reply(200, {"permission": self.permissions.get(unquote(login), "read")})

    @route("GET", API + "/actions/workflows/gatebot.yml/runs")
    def _list_runs(self, request):
        runs = [run for run in self.runs[::-1] if run["head_sha"] == request.query["head_sha"]]
        return Reply(200, {"total_count": len(runs), "workflow_runs": runs})

    @route("GET", API + r"/actions/runs/(\d+)")
    def _get_run(self, request, identifier):
        run = self.runs[int(identifier) - 1]
        reply = Reply(200, dict(run))
        if run.get("conclusion") == "cancelled":  # which takes a moment
            run["status"] = "completed"
        return reply

    @route("GET", API + "/actions/workflows/([^/]+)")
    def _get_workflow(self, request, name):
        return Reply(200, {"state": self.workflow_states.get(name, "active")})

    @route("GET", API + r"/actions/runs/(\d+)/artifacts")
    def _list_run_artifacts(self, request, identifier):
        artifacts = [
            {
                "id": index,
                "expired": False,
                "archive_download_url": f"{self.url}{API}/actions/artifacts/{index}/zip",
            }
            for index, (run_id, name, _) in enumerate(self._uploads)
            if (run_id, name) == (int(identifier), request.query["name"])
        ]
        return Reply(200, {"total_count": len(artifacts), "artifacts": artifacts})

    @route("GET", API + r"/actions/artifacts/(\d+)/zip")
    def _redirect_to_artifact(self, request, index):
        return Reply(302, b"", {"Location": f"{self.url}/blobs/{index}"})

    @route("GET", r"/blobs/(\d+)")
    def _get_blob(self, request, index):
        return Reply(200, self._uploads[int(index)][2])

    @route("POST", API + r"/actions/runs/(\d+)/cancel")
    def _cancel_run(self, request, identifier):
        self.runs[int(identifier) - 1]["conclusion"] = "cancelled"
        return Reply(202, {})

    @route("POST", API + r"/actions/runs/(\d+)/rerun")
    def _rerun(self, request, identifier):
        run = self.runs[int(identifier) - 1]
        if run["status"] != "completed":
            return Reply(403, {"message": "This workflow is already running"})
        run |= {"run_attempt": run["run_attempt"] + 1, "status": "queued", "conclusion": None}
        run["run_started_at"] = self._tick()
        return Reply(201, {})

    @route("POST", GRAPHQL)
    def _graphql(self, request):
        return Reply(200, fake_graphql.answer(self, **json.loads(request.body)))

    @route("GET", f"/{REPOSITORY}(/info/refs)")
    @route("POST", f"/{REPOSITORY}(/git-upload-pack|/git-receive-pack)")
    def _git(self, request, path):
        cgi = {
            "GIT_PROJECT_ROOT": str(self.repo.path / ".git"),
            "GIT_HTTP_EXPORT_ALL": "1",
            "GIT_PROTOCOL": request.headers.get("Git-Protocol", ""),
            "REMOTE_USER": "workflow",  # may push
            "PATH_INFO": path,
            "REQUEST_METHOD": request.method,
            "QUERY_STRING": urlencode(request.query),
            "CONTENT_TYPE": request.headers.get("Content-Type", ""),
            "HTTP_CONTENT_ENCODING": request.headers.get("Content-Encoding", ""),
        }
        done = subprocess.run(
            ["git", "http-backend"], input=request.body, env=os.environ | cgi, capture_output=True
        )
        head, _, body = done.stdout.partition(b"\r\n\r\n")
        return Reply(200, body, dict(line.split(": ", 1) for line in head.decode().splitlines()))

    def _page(self, request, items):
        size, page = min(int(request.query.get("per_page", 30)), 100), int(request.query.get("page", 1))
        following = f"{self.url}{request.path}?{urlencode(request.query | {'page': page + 1})}"
        links = {"Link": f'<{following}>; rel="next"'} if page * size < len(items) else {}
        return Reply(200, items[(page - 1) * size : page * size], links)

    def answer(self, request):
        with self._lock:
            self.log.append(request)
            self.before(request)
            for fault in self.faults:
                if fault.times and fault.method == request.method and re.search(fault.path, request.path):
                    fault.times -= 1
                    if fault.lands:
                        self._dispatch(request)
                    return Reply(fault.status, fault.body or {"message": fault.message}, fault.headers)
            reply = self._dispatch(request)
            reply = reply._replace(body=_strip_bookkeeping(reply.body))
            if request.path.startswith(API) and reply.status < 300:
                path = request.path.removeprefix(API)
                kind = (request.method, re.sub(r"\w*\d\w*", "0", path), bool(reply.body))
                shown = reply.body[-2:] if isinstance(reply.body, list) else reply.body
                exchange = (request.method, path, request.query, request.body.decode(), reply.status, shown)
                self.exchanges[kind] = copy.deepcopy(exchange)
            self.remaining -= request.path.startswith(API)
            allowance = {"X-RateLimit-Remaining": self.remaining, "X-RateLimit-Limit": 1000}
            return reply._replace(headers=reply.headers | allowance)

    def _dispatch(self, request):
        basic = base64.b64encode(f"x-access-token:{TOKEN}".encode()).decode()
        accepted = [[f"token {TOKEN}"], [f"Bearer {TOKEN}"], [f"Basic {basic}"]]
        accepted += [[f"token {APP_TOKEN}"]] if "/statuses/" in request.path else []
        if request.headers.get_all("Authorization") not in accepted:
            return Reply(401, {"message": "Bad credentials"})
        for method, pattern, handler in ROUTES:
            found = pattern.fullmatch(request.path)
            if found and method == request.method:
                return handler(self, request, *found.groups())
        return Reply(404, {"message": "Not Found"})


def _describe_branch(branch, repository, tips):
    return {"ref": branch, "sha": tips.get(branch, "0" * 40), "repo": {"full_name": repository}}


def _strip_bookkeeping(body):
    """Return a body without the fields that are this fake's own bookkeeping."""
    if isinstance(body, list):
        return [_strip_bookkeeping(each) for each in body]
    if isinstance(body, dict):
        return {key: value for key, value in body.items() if key not in ("issue", "commit", "edited")}
    return body


def _reject_if_too_long(body):
    return Reply(422, {"message": "Body is too long"}) if len(body) > MAX_COMMENT else None


class _Handler(BaseHTTPRequestHandler):
    def respond(self):
        url = urlsplit(self.path)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        request = Request(self.command, url.path, dict(parse_qsl(url.query)), self.headers, body)
        reply = self.server.github.answer(request)
        if not reply.status:
            return
        data = reply.body if isinstance(reply.body, bytes) else json.dumps(reply.body).encode()
        self.send_response(reply.status)
        headers = {"Content-Type": "application/json", "Content-Length": len(data), **reply.headers}
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(data)

    do_GET = do_POST = do_PATCH = respond

    def log_message(self, *_):
        pass
