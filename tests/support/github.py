"""A loopback GitHub over a real git repository. It enforces the rules that GitHub documents."""

import json
import re
import subprocess
from base64 import b64encode
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from functools import cache
from http.server import BaseHTTPRequestHandler, HTTPServer
from itertools import count
from threading import Thread
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit

BOT = "github-actions[bot]"
NAME = "acme/shop"
SITE = f"https://git.example.com/{NAME}"
# An Enterprise Server's API lives under a path.
PREFIX = "/api/v3"


class Rejected(Exception):
    def __init__(self, status, message="", headers=None):
        self.reply = status, {"message": message}, headers or {}


@dataclass
class Fault:
    method: str
    pattern: str
    reply: tuple
    times: int
    stored: bool


@dataclass
class PullRequest:
    number: int
    head: str
    branch: str
    author: str
    base: str
    source: str
    state: str = "open"
    comments: list = field(default_factory=list)
    inline: list = field(default_factory=list)
    reviews: list = field(default_factory=list)
    events: list = field(default_factory=list)


def account(login):
    return login and {"login": login, "type": "Bot" if login.endswith("[bot]") else "User"}


class GitHub:
    """Tokens are `write`, `comment` (no statuses), `read` and `app` (another bot)."""

    def __init__(self, repo):
        self.repo = repo
        self.pulls, self.statuses, self.pushes = {}, {}, []
        self.roles = {"author": "write", "alice": "write", "bob": "write", "owner": "admin"}
        self.requests, self.faults = [], []
        self.before = lambda method, path: None
        self.page_size, self.most_files, self.hidden = 100, 3000, set()
        self._ids = count(1)
        self._git = cache(self._run_git)
        self._server = HTTPServer(("127.0.0.1", 0), _handler(self))
        self.url = f"http://127.0.0.1:{self._server.server_port}{PREFIX}"
        Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def close(self):
        self._server.shutdown()
        self._server.server_close()

    # What people do.

    def open(self, head, *, branch="feature", author="author", base="main", source=NAME):
        pull = PullRequest(len(self.pulls) + 1, head, branch, author, base, source)
        self.pulls[pull.number] = pull
        self.push(pull, head, author)
        return pull

    def push(self, pull, head, pusher="author"):
        self.repo.git("update-ref", f"refs/pull/{pull.number}/head", head)
        pull.head = head
        self.pushes.append({"ref": f"refs/heads/{pull.branch}", "after": head, "actor": pusher})
        for comment in pull.inline:
            if comment["side"] == "RIGHT" and comment["line"]:
                lines = self._lines(head, comment["path"])
                text = comment["text"]
                comment["line"] = lines.index(text) + 1 if text in lines else None

    def comment(self, pull, login, body, **extra):
        pull.comments.append(self._entry(pull, login, body) | extra)
        return pull.comments[-1]

    def edit(self, entry, body):
        entry.update(body=body, updated_at=self._now())
        return entry

    def review(self, pull, login, body="", state="APPROVED", commit=None):
        entry = self._entry(pull, login, body)
        del entry["updated_at"]
        entry |= {"state": state, "commit_id": commit or pull.head}
        pull.reviews.append(entry | {"submitted_at": entry.pop("created_at")})
        return pull.reviews[-1]

    def answer(self, pull, comment, login, body):
        pull.inline.append(comment | self._entry(pull, login, body))
        pull.inline[-1]["in_reply_to_id"] = comment["id"]

    def retarget(self, pull, base):
        pull.base = base
        pull.events.append({"event": "base_ref_changed", "created_at": self._now()})

    def set_status(self, sha, login, **status):
        self.statuses.setdefault(sha, []).insert(0, status | {"creator": account(login)})

    def fail(self, method, pattern, status, *, message="", headers=None, times=1, stored=False):
        reply = Rejected(status, message, headers).reply
        self.faults.append(Fault(method, pattern, reply, times, stored))

    def state(self, sha, context="demur/sign-off"):
        return next(
            (s["state"] for s in self.statuses.get(sha, []) if s["context"] == context), None
        )

    @property
    def writes(self):
        return [request for request in self.requests if request[0] != "GET"]

    # The API.

    def serve(self, method, target, headers, body):
        url = urlsplit(target)
        match = re.fullmatch(rf"{PREFIX}/repos/([^/]+/[^/]+)(/.*)", unquote(url.path))
        if not match or match[1] in self.hidden:
            raise Rejected(404, "Not Found")
        path, query = match[2], dict(parse_qsl(url.query))
        self.requests.append((method, path))
        self.before(method, path)
        token = headers.get("Authorization", "").removeprefix("Bearer ")
        if token not in ("write", "comment", "read", "app"):
            raise Rejected(401, "Bad credentials")
        if "X-GitHub-Api-Version" not in headers:
            raise Rejected(400, "the test double wants a pinned version")
        if method != "GET" and (token == "read" or (token == "comment" and "/statuses/" in path)):
            raise Rejected(403, "Resource not accessible by integration")
        due = (
            f for f in self.faults if f.times and f.method == method and re.search(f.pattern, path)
        )
        if fault := next(due, None):
            fault.times -= 1
            if not fault.stored:
                return fault.reply
        if method == "GET":
            return self._paged(self._read(path, query), query)
        reply = self._write(method, path, body, "demur-app[bot]" if token == "app" else BOT)
        return fault.reply if fault else (200 if path.endswith("reviews") else 201, reply, {})

    def _read(self, path, query):
        match path.strip("/").split("/"):
            case ["pulls"]:
                return [self._pull(p) for p in self.pulls.values() if p.state == query["state"]]
            case ["pulls", number]:
                pull = self._find(number)
                return self._pull(pull) | {"changed_files": len(self._files(pull, pull.head))}
            case ["pulls", number, "files"]:
                pull = self._find(number)
                return self._files(pull, pull.head)[: self.most_files]
            case ["pulls", number, "comments"]:
                return self._find(number).inline
            case ["pulls", number, "reviews" as kind] | ["issues", number, kind]:
                return getattr(self._find(number), kind)
            case ["commits", sha, "statuses"]:
                return self.statuses.get(sha, [])
            case ["activity"]:
                pushes = [push for push in self.pushes if push["ref"] == query["ref"]]
                return [push | {"actor": account(push["actor"])} for push in pushes]
            case ["collaborators", login, "permission"] if login in self.roles:
                role = self.roles[login]
                legacy = {"maintain": "write", "triage": "read"}.get(role, role)
                return {"permission": legacy, "role_name": role}
            case ["git", "ref", "heads", *branch]:
                return {"object": {"sha": self._tip("/".join(branch))}}
            case ["contents", name]:
                text = self._git("show", f"{query['ref']}:{name}")
                return {"encoding": "base64", "content": b64encode(text.encode()).decode()}
            case ["compare", span]:
                return self._compare(*span.split("..."))
        raise Rejected(404, "Not Found")

    def _write(self, method, path, body, login):
        if any(len(part.get("body", "")) > 65_536 for part in [body, *body.get("comments", [])]):
            raise Rejected(422, "Body is too long (maximum is 65536 characters)")
        match [method, *path.strip("/").split("/")]:
            case ["POST", "issues", number, "comments"]:
                return self.comment(self._find(number), login, body["body"])
            case ["PATCH", kind, "comments", number]:
                lists = (p.comments if kind == "issues" else p.inline for p in self.pulls.values())
                (entry,) = [c for entries in lists for c in entries if c["id"] == int(number)]
                return self.edit(entry, body["body"])
            case ["POST", "pulls", number, "reviews"]:
                return self._add_review(self._find(number), body, login)
            case ["POST", "statuses", sha]:
                if len(body["description"]) > 140:
                    raise Rejected(422, "description is too long")
                self.set_status(sha, login, **body)
                return body
        raise Rejected(404, "Not Found")

    def _add_review(self, pull, body, login):
        states = {"COMMENT": "COMMENTED", "APPROVE": "APPROVED", None: "PENDING"}
        state, commit = states[body.get("event")], body.get("commit_id", pull.head)
        if any(r["state"] == "PENDING" and r["user"]["login"] == login for r in pull.reviews):
            raise Rejected(422, "User can only have one pending review per pull request")
        if state == "COMMENTED" and not body.get("body"):
            raise Rejected(422, "A comment needs a body")
        places = _places(self._files(pull, commit))
        comments = body.get("comments", [])
        if any((c["path"], c["side"], c["line"]) not in places for c in comments):
            raise Rejected(422, "Line could not be resolved")
        for comment in comments:
            text = places[comment["path"], comment["side"], comment["line"]]
            pull.inline.append(self._entry(pull, login, "") | comment | {"text": text})
        return self.review(pull, login, body.get("body"), state, commit)

    def _paged(self, reply, query):
        entries = reply if isinstance(reply, list) else reply.get("commits")
        if entries is None:
            return 200, reply, {}
        size, page = min(int(query.get("per_page", 30)), self.page_size), int(query.get("page", 1))
        shown = entries[(page - 1) * size : page * size]
        # GitHub's links name the repository by number, not by the path that was asked for.
        link = f'<{self.url}/repositories/1/x?{urlencode(query | {"page": page + 1})}>; rel="next"'
        headers = {"Link": link} if page * size < len(entries) else {}
        return 200, shown if entries is reply else reply | {"commits": shown}, headers

    def _pull(self, pull):
        base = {"full_name": NAME, "default_branch": "main"}
        source = pull.source and {"full_name": pull.source}
        return {
            "number": pull.number,
            "state": pull.state,
            "title": "Change the shop",
            "body": None,
            "html_url": f"{SITE}/pull/{pull.number}",
            "user": account(pull.author),
            "head": {"ref": pull.branch, "sha": pull.head, "repo": source},
            "base": {"ref": pull.base, "sha": self._tip(pull.base), "repo": base},
        }

    def _files(self, pull, head):
        span = f"{self._tip(pull.base)}...{head}"
        names = iter(self._git("diff", "-M", "-z", "--name-status", span).split("\0"))
        files = []
        for patch in re.split(r"^diff --git ", self._git("diff", "-M", span), flags=re.M)[1:]:
            renamed = {"previous_filename": next(names)} if next(names).startswith("R") else {}
            hunks = {"patch": patch[patch.index("\n@@") + 1 :]} if "\n@@" in patch else {}
            files.append({"filename": next(names), **renamed, **hunks})
        return files

    def _compare(self, base, head):
        """A commit's author is the account named before the @ of its address."""
        commits = []
        for line in self._git(
            "log", "--reverse", "--format=%H %al", f"{base}..{head}"
        ).splitlines():
            sha, login = line.split()
            known = account(login) if login in self.roles else None
            commits.append({"sha": sha, "author": known, "committer": None})
        start = {"sha": self._git("merge-base", base, head).strip()}
        return {"merge_base_commit": start, "total_commits": len(commits), "commits": commits}

    def _find(self, number):
        if int(number) not in self.pulls:
            raise Rejected(404, "Not Found")
        return self.pulls[int(number)]

    def _entry(self, pull, login, body):
        number, now = next(self._ids), self._now()
        return {
            "id": number,
            "user": account(login),
            "body": body,
            "html_url": f"{SITE}/pull/{pull.number}#entry-{number}",
            "created_at": now,
            "updated_at": now,
        }

    def _now(self):
        return (datetime(2026, 1, 1, tzinfo=UTC) + timedelta(seconds=next(self._ids))).isoformat()

    def _tip(self, branch):
        return (self.repo.path / ".git/refs/heads" / branch).read_text().strip()

    def _lines(self, sha, path):
        return self._git("show", f"{sha}:{path}").split("\n")

    def _run_git(self, *arguments):
        done = subprocess.run(["git", *arguments], cwd=self.repo.path, capture_output=True)
        if done.returncode:
            raise Rejected(404, "Not Found")
        return done.stdout.decode(errors="replace")


def _places(files):
    """The text of each line that can take a comment, by path, side and number."""
    places = {}
    for file in files:
        for line in file.get("patch", "").split("\n"):
            if header := re.match(r"@@ -(\d+)\S* \+(\d+)", line):
                numbers = {"LEFT": int(header[1]), "RIGHT": int(header[2])}
            for side in {"-": ["LEFT"], "+": ["RIGHT"], " ": ["LEFT", "RIGHT"]}.get(line[:1], []):
                places[file["filename"], side, numbers[side]] = line[1:]
                numbers[side] += 1
    return places


def _handler(github):
    class Handler(BaseHTTPRequestHandler):
        def answer(self):
            body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
            try:
                status, reply, headers = github.serve(self.command, self.path, self.headers, body)
            except Rejected as rejection:
                status, reply, headers = rejection.reply
            self.send_response(status)
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(json.dumps(reply).encode())

        do_GET = do_POST = do_PATCH = do_PUT = do_DELETE = answer

        def log_message(self, *arguments):
            """The requests are in `GitHub.requests`."""

    return Handler
