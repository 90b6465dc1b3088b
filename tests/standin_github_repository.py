"""The part of the stand-in for GitHub that is not Actions: pull requests, commits, issues, comments and statuses."""

import hashlib
import itertools
import re
from base64 import b64encode
from datetime import UTC, datetime, timedelta
from urllib.parse import urlencode

from standin_server import Answer, StandIn

TOKEN = "ghs_standInToken0123456789"
REPO_ID = 1
BOT = {"login": "github-actions[bot]", "type": "Bot"}
NOT_FOUND = Answer(404, {"message": "Not Found"})

_COMMENT_LIMIT = 65_536


def sha_of(name):
    return hashlib.sha1(name.encode()).hexdigest()


def stamp(moment):
    return moment.strftime("%Y-%m-%dT%H:%M:%SZ")


def hours_ago(hours):
    return datetime.now(UTC) - timedelta(hours=hours)


class RepositoryStandIn(StandIn):
    def __init__(self, repo):
        super().__init__()
        self.repo = repo
        self.token = TOKEN
        self.pulls, self.comments, self.statuses, self.issues = [], [], [], []
        self.contents, self.commit_messages = {}, {}
        self.permissions = {}
        self.user = None
        """Set it, and a `token` of another form, to answer as for a person."""
        self._merged = {}
        self._ids = itertools.count(1001)

    def add_pull(self, number, head, base="", fork=None, branch=None, opened=1000, closed=None, files=()):
        source = {"id": 2, "full_name": fork} if fork else {"id": REPO_ID, "full_name": self.repo}
        pull = {
            "id": next(self._ids),
            "number": number,
            "created_at": stamp(hours_ago(opened)),
            "updated_at": stamp(hours_ago(closed or opened)),
            "closed_at": closed and stamp(hours_ago(closed)),
            "mergeable": True,
            "draft": False,
            "events": [],
            "head": {"sha": sha_of(head), "ref": branch or f"topic-{number}", "repo": source},
            "base": {"sha": sha_of(base), "ref": "main", "repo": {"id": REPO_ID}},
            "files": [{"filename": name} for name in files],
        }
        self.pulls.append(pull)
        return pull

    def mark_ready(self, pull, age):
        pull["draft"] = False
        pull["events"].append({"event": "ready_for_review", "created_at": stamp(hours_ago(age))})

    def add_merged(self, sha, number, title):
        """Appends a commit to trunk."""
        url = f"https://github.example/{self.repo}/pull/{number}"
        self._merged[sha] = {"number": number, "title": title, "html_url": url, "merged_at": stamp(hours_ago(1))}

    def add_comment(self, number, body, user=BOT, age=0):
        comment_id = next(self._ids)
        kind = "pull" if any(pull["number"] == number for pull in self.pulls) else "issues"
        comment = {
            "id": comment_id,
            "number": number,
            "user": user,
            "body": body,
            "created_at": stamp(hours_ago(age)),
            "html_url": f"https://github.example/{self.repo}/{kind}/{number}#issuecomment-{comment_id}",
            "issue_url": f"{self.url}/repos/{self.repo}/issues/{number}",
        }
        self.comments.append(comment)
        return comment

    def routes(self):
        return {
            r"GET pulls": self._list_pulls,
            r"GET pulls/(\d+)": lambda request, number: Answer(200, self._pull(number)),
            r"GET pulls/(\d+)/files": lambda request, number: self.page(request, self._pull(number)["files"]),
            r"GET issues/(\d+)/events": lambda request, number: self.page(request, self._pull(number)["events"]),
            r"GET commits/(\w+)/pulls": self._pulls_of_commit,
            r"GET git/commits/(\w+)": lambda request, sha: Answer(200, {"message": self.commit_messages.get(sha, "")}),
            r"GET compare/(\w+)\.\.\.(\w+)": self._compare,
            r"GET contents/(.+)": self._get_file,
            r"GET collaborators/([^/]+)/permission": self._get_permission,
            r"GET issues": self._list_issues,
            r"POST issues": self._open_issue,
            r"PATCH issues/(\d+)": self._edit_issue,
            r"GET issues/(?:(\d+)/)?comments": self._list_comments,
            r"POST issues/(\d+)/comments": self._post_comment,
            r"PATCH issues/comments/(\d+)": self._edit_comment,
            r"POST statuses/(\w+)": self._add_status,
        }

    def answer(self, request):
        if request.headers.get("authorization") != f"Bearer {self.token}":
            return Answer(401, {"message": "Bad credentials"})
        if request.path == "/user":
            return Answer(200, self.user) if self.user else Answer(403, {"message": "Not accessible by integration"})
        if request.path == f"/repos/{self.repo}":
            return Answer(200, {"id": REPO_ID, "default_branch": "main"})
        path = re.sub(rf"^/(repos/{self.repo}|repositories/{REPO_ID})/", "", request.path)
        return self.routed(request, path, self.routes()) or NOT_FOUND

    def page(self, request, items, key=None, total=None):
        size, page = min(int(request.query.get("per_page", 30)), 100), int(request.query.get("page", 1))
        shown = items[(page - 1) * size : page * size]
        path = request.path.replace(f"/repos/{self.repo}/", f"/repositories/{REPO_ID}/")
        link = f'<{self.url}{path}?{urlencode(request.query | {"page": page + 1})}>; rel="next"'
        body = {"total_count": total or len(items), key: shown} if key else shown
        return Answer(200, body, {"Link": link} if page * size < len(items) else {})

    def _pull(self, number):
        return next(pull for pull in self.pulls if pull["number"] == int(number))

    def _list_pulls(self, request):
        def label(pull):
            return f"{pull['head']['repo']['full_name'].partition('/')[0]}:{pull['head']['ref']}"

        query = request.query
        pulls = [pull for pull in self.pulls if query.get("state") == "all" or not pull["closed_at"]]
        pulls.sort(key=lambda pull: pull[f"{query.get('sort', 'created')}_at"], reverse=query.get("direction") != "asc")
        return self.page(request, [pull for pull in pulls if "head" not in query or query["head"] == label(pull)])

    def _pulls_of_commit(self, request, sha):
        """GitHub does not find a fork's commit here."""
        own = [pull for pull in self.pulls if pull["head"]["sha"] == sha and pull["head"]["repo"]["id"] == REPO_ID]
        return self.page(request, [self._merged[sha]] if sha in self._merged else own)

    def _compare(self, request, base, head):
        trunk = list(self._merged)
        between = trunk[trunk.index(base) + 1 if base in trunk else 0 : trunk.index(head) + 1] if head in trunk else []
        files = [file for pull in self.pulls if pull["head"]["sha"] == head for file in pull["files"]]
        return Answer(200, {"commits": [{"sha": sha} for sha in between], "files": files})

    def _get_file(self, request, path):
        found = path in self.contents
        return Answer(200, {"content": b64encode(self.contents[path].encode()).decode()}) if found else NOT_FOUND

    def _get_permission(self, request, login):
        return Answer(200, {"permission": self.permissions.get(login, "read")})

    def _list_issues(self, request):
        label, state = {"name": request.query.get("labels")}, request.query.get("state", "open")
        listed = [issue for issue in self.issues if label in issue["labels"] and state in ("all", issue["state"])]
        return self.page(request, listed)

    def _open_issue(self, request):
        number = len(self.issues) + 1
        issue = {
            "number": number,
            "html_url": f"https://github.example/{self.repo}/issues/{number}",
            "state": "open",
            "closed_at": None,
        }
        labels = [{"name": name} for name in request.body.get("labels", ())]
        self.issues.append(issue | request.body | {"labels": labels})
        return Answer(201, self.issues[-1])

    def _edit_issue(self, request, number):
        issue = next(issue for issue in self.issues if issue["number"] == int(number))
        issue.update(request.body)
        issue["closed_at"] = (issue["closed_at"] or stamp(hours_ago(0))) if issue["state"] == "closed" else None
        return Answer(200, issue)

    def _list_comments(self, request, number):
        listed = [comment for comment in self.comments if number in (None, str(comment["number"]))]
        return self.page(request, listed)

    def _post_comment(self, request, number):
        if len(request.body["body"]) > _COMMENT_LIMIT:
            return Answer(422, {"message": "Body is too long (maximum is 65536 characters)"})
        return Answer(201, self.add_comment(int(number), request.body["body"], self.user or BOT))

    def _edit_comment(self, request, comment_id):
        comment = next(comment for comment in self.comments if comment["id"] == int(comment_id))
        comment.update(request.body)
        return Answer(200, comment)

    def _add_status(self, request, sha):
        description = request.body["description"]
        for refused, cause in [
            (len(description) > 140, "description is too long (maximum is 140 characters)"),
            (max(description) > "\uffff", "description doesn't accept 4-byte Unicode"),
        ]:
            if refused:
                return Answer(422, {"message": "Validation Failed", "errors": [{"code": "custom", "message": cause}]})
        self.statuses.append({"sha": sha} | request.body)
        return Answer(201, {})
