"""Answers as GitLab's REST API does under /api/v4, for one project."""

import itertools
import re
from datetime import datetime, timedelta
from urllib.parse import quote, urlencode

from standin_github_repository import hours_ago, sha_of
from standin_server import Answer, StandIn, zipped

TOKEN = "glpat-standInToken"
PROJECT_ID = 1
OWN_USER = {"id": 5, "username": "project_1_bot"}
NOT_FOUND = Answer(404, {"message": "404 Not found"})

_STATUSES = ("success", "canceled", "skipped", "pending", "running", "manual", "created")
_REASONS = ("runner_system_failure", "job_execution_timeout")
_FINISHED = ("success", "failed", "canceled")


def stamp(moment):
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")


def trace(*output, ending="ERROR: Job failed: exit code 1"):
    tally = ["=========== 1 failed, 41 passed in 12.34s ==========="] if output[0].startswith("FAILED ") else []
    start, end = "\x1b[0Ksection_start:1:step_script\r\x1b[0KExecuting", "\x1b[0Ksection_end:2:step_script\r\x1b[0K"
    return "\n".join([start, "$ make test", *output, *tally, end + ending, ""]).encode()


class GitLabStandIn(StandIn):
    def __init__(self, repo="octo/app"):
        super().__init__()
        self.repo, self.api = repo, f"{self.url}/api/v4"
        self.pipelines, self.merge_requests, self.notes, self.statuses, self.issues = [], [], [], [], []
        self.jobs, self.bridges, self.traces, self.artifacts = {}, {}, {}, {}
        self.on_retry = "pending"
        """The outcome that a retried job has at once."""
        self._merged = {}
        self._ids = itertools.count(1001)

    def add_merge_request(self, iid, head, base="", fork=False, files=()):
        merge_request = {
            "iid": iid,
            "state": "opened",
            "sha": sha_of(head),
            "source_branch": f"topic-{iid}",
            "source_project_id": 2 if fork else PROJECT_ID,
            "created_at": stamp(hours_ago(1000)),
            "diff_refs": {"base_sha": sha_of(base)},
            "diffs": [{"old_path": name, "new_path": name} for name in files],
        }
        self.merge_requests.append(merge_request)
        return merge_request

    def add_merged(self, sha, number, title):
        """Appends a commit to trunk."""
        url = f"https://gitlab.example/{self.repo}/-/merge_requests/{number}"
        self._merged[sha] = {"iid": number, "title": title, "web_url": url, "state": "merged"}

    def add_pipeline(self, commit, outcomes, age=1.0, merge_request=None, may_fail=(), **fields):
        """`outcomes` maps a job's name to a status, a `failure_reason`, or its log's error line."""
        pipeline_id = next(self._ids)
        pipeline = {
            "id": pipeline_id,
            "project_id": PROJECT_ID,
            "sha": sha_of(commit),
            "ref": f"refs/merge-requests/{merge_request['iid']}/head" if merge_request else "main",
            "source": "merge_request_event" if merge_request else "push",
            "created_at": stamp(hours_ago(age)),
            "updated_at": stamp(hours_ago(age)),
            "web_url": f"https://gitlab.example/{self.repo}/-/pipelines/{pipeline_id}",
        } | fields
        self.pipelines.append(pipeline)
        self.jobs[pipeline_id], self.bridges[pipeline_id] = [], []
        self.add_jobs(pipeline, outcomes, may_fail)
        pipeline.update(fields)
        return pipeline

    def add_jobs(self, pipeline, outcomes, may_fail=()):
        """A name that the pipeline has already is a retry."""
        jobs = self.jobs[pipeline["id"]]
        jobs += [self._job(pipeline, name, outcome, name in may_fail) for name, outcome in outcomes.items()]
        ends = {job["status"] for job in self._latest(pipeline["id"]) if not job["allow_failure"]}
        status = next((end for end in ("running", "pending", "manual", "failed", "canceled") if end in ends), "success")
        pipeline.update(status=status, updated_at=stamp(_time(pipeline["updated_at"]) + timedelta(minutes=2)))

    def add_bridge(self, pipeline, name, status, downstream=None):
        bridge = self._job(pipeline, name, status, False) | {"status": status, "downstream_pipeline": downstream}
        self.bridges[pipeline["id"]].append(bridge)

    def add_artifacts(self, job, files):
        job["artifacts_file"], self.artifacts[job["id"]] = {"filename": "artifacts.zip"}, files

    def _job(self, pipeline, name, outcome, allow_failure):
        job_id, start = next(self._ids), _time(pipeline["updated_at"])
        status = outcome if outcome in _STATUSES else "failed"
        job = {
            "id": job_id,
            "name": name,
            "stage": "test",
            "status": status,
            "ref": pipeline["ref"],
            "tag": False,
            "allow_failure": allow_failure,
            "created_at": stamp(start),
            "started_at": stamp(start) if status in (*_FINISHED, "running") else None,
            "finished_at": stamp(start + timedelta(minutes=1)) if status in _FINISHED else None,
            "erased_at": None,
            "web_url": f"https://gitlab.example/{self.repo}/-/jobs/{job_id}",
            "commit": {"id": pipeline["sha"]},
            "pipeline": {field: pipeline[field] for field in ("id", "sha", "ref")},
        }
        if status == "failed":
            job["failure_reason"] = outcome if outcome in _REASONS else "script_failure"
            self.traces[job_id] = trace("Running the tests" if outcome in _REASONS else outcome)
        elif status == "success":
            self.traces[job_id] = trace("ERROR: No files to upload", ending="Job succeeded")
        return job

    def _latest(self, pipeline_id):
        return list({job["name"]: job for job in self.jobs[pipeline_id]}.values())

    def answer(self, request):
        if request.headers.get("private-token") != TOKEN:
            return Answer(401, {"message": "401 Unauthorized"})
        if request.path == "/api/v4/user":
            return Answer(200, OWN_USER)
        path = re.sub(rf"^/api/v4/projects/({PROJECT_ID}|{quote(self.repo, safe='')})(/|$)", "", request.path)
        project = {"id": PROJECT_ID, "path_with_namespace": self.repo, "default_branch": "main"}
        routes = {
            r"GET ": lambda request: Answer(200, project),
            r"GET pipelines": self._list_pipelines,
            r"GET pipelines/(\d+)": lambda request, id_: self._one(self.pipelines, "id", id_),
            r"GET pipelines/(\d+)/jobs": self._list_jobs,
            r"GET pipelines/(\d+)/bridges": lambda request, id_: self._page(request, self.bridges[int(id_)]),
            r"GET jobs/(\d+)/trace": self._get_trace,
            r"GET jobs/(\d+)/artifacts(?:/(.+))?": self._get_artifacts,
            r"POST jobs/(\d+)/retry": self._retry,
            r"POST statuses/(\w+)": self._add_status,
            r"GET merge_requests": self._list_merge_requests,
            r"GET merge_requests/(\d+)": lambda request, iid: self._one(self.merge_requests, "iid", iid),
            r"GET merge_requests/(\d+)/diffs": self._list_diffs,
            r"GET (\w+)/(\d+)/notes": self._list_notes,
            r"POST (\w+)/(\d+)/notes": self._add_note,
            r"PUT \w+/\d+/notes/(\d+)": self._edit_note,
            r"GET issues": self._list_issues,
            r"POST issues": self._open_issue,
            r"PUT issues/(\d+)": self._edit_issue,
            r"GET repository/compare": self._compare,
            r"GET repository/commits/(\w+)/merge_requests": lambda request, sha: Answer(200, [self._merged[sha]]),
        }
        return self.routed(request, path, routes) or NOT_FOUND

    def _page(self, request, items):
        size, page = min(int(request.query.get("per_page", 20)), 100), int(request.query.get("page", 1))
        link = f'<{self.url}{request.path}?{urlencode(request.query | {"page": page + 1})}>; rel="next"'
        return Answer(200, items[(page - 1) * size : page * size], {"Link": link} if page * size < len(items) else {})

    def _one(self, items, key, value):
        return next((Answer(200, item) for item in items if item[key] == int(value)), NOT_FOUND)

    def _list_pipelines(self, request):
        query = request.query
        listed = [
            pipeline
            for pipeline in reversed(self.pipelines)
            if all(pipeline[field] == query[field] for field in ("sha", "ref", "source", "status") if field in query)
            and _time(pipeline["updated_at"]) > _time(query.get("updated_after", "2000-01-01T00:00:00Z"))
            and (query.get("scope") != "finished" or pipeline["status"] in _FINISHED)
            and pipeline["source"] != "parent_pipeline"
        ]
        return self._page(request, listed)

    def _list_jobs(self, request, pipeline_id):
        with_retried = request.query.get("include_retried") == "true"
        jobs = self.jobs[int(pipeline_id)] if with_retried else self._latest(int(pipeline_id))
        return self._page(request, sorted(jobs, key=lambda job: -job["id"]))

    def _get_trace(self, request, job_id):
        return Answer(200, self.traces[int(job_id)]) if int(job_id) in self.traces else NOT_FOUND

    def _get_artifacts(self, request, job_id, path):
        files = self.artifacts[int(job_id)]
        return Answer(200, zipped(files)) if path is None else Answer(200, files[path]) if path in files else NOT_FOUND

    def _retry(self, request, job_id):
        for pipeline in self.pipelines:
            for job in self._latest(pipeline["id"]):
                if job["id"] == int(job_id) and job["status"] in _FINISHED:
                    self.add_jobs(pipeline, {job["name"]: self.on_retry})
                    return Answer(201, self.jobs[pipeline["id"]][-1])
        return Answer(403, {"message": "403 Forbidden - Job is not retryable"})

    def _add_status(self, request, sha):
        status = {"sha": sha} | request.body
        if status["state"] not in ("pending", "running", "success", "failed", "canceled"):
            return Answer(400, {"error": "state does not have a valid value"})
        if any(job["name"] == status["name"] for job in self.jobs[status["pipeline_id"]]):
            return Answer(400, {"message": {"name": ["has already been taken"]}})
        before = [one["state"] for one in self.statuses if one["pipeline_id"] == status["pipeline_id"]]
        if before[-1:] == [status["state"]] == ["pending"]:
            return Answer(400, {"message": "Cannot transition status via :enqueue from :pending"})
        self.statuses.append(status)
        return Answer(201, status)

    def _list_merge_requests(self, request):
        named = [one for one in self.merge_requests if one["source_branch"] == request.query["source_branch"]]
        return self._page(request, [{key: one[key] for key in one.keys() - {"diff_refs"}} for one in named])

    def _list_diffs(self, request, iid):
        return self._page(request, self._one(self.merge_requests, "iid", iid).body["diffs"])

    def _list_notes(self, request, kind, iid):
        return self._page(request, [note for note in self.notes if (note["on"], note["iid"]) == (kind, int(iid))])

    def _add_note(self, request, kind, iid):
        self.notes.append({"id": next(self._ids), "on": kind, "iid": int(iid), "author": OWN_USER} | request.body)
        return Answer(201, self.notes[-1])

    def _edit_note(self, request, note_id):
        answer = self._one(self.notes, "id", note_id)
        answer.body.update(request.body)
        return answer

    def _list_issues(self, request):
        return self._page(request, [issue for issue in self.issues if request.query["labels"] in issue["labels"]])

    def _open_issue(self, request):
        iid = len(self.issues) + 1
        issue = {"iid": iid, "web_url": f"https://gitlab.example/{self.repo}/-/issues/{iid}", "state": "opened"}
        self.issues.append(issue | request.body | {"labels": request.body["labels"].split(","), "closed_at": None})
        return Answer(201, self.issues[-1])

    def _edit_issue(self, request, iid):
        answer = self._one(self.issues, "iid", iid)
        events = {
            "close": {"state": "closed", "closed_at": stamp(hours_ago(0))},
            "reopen": {"state": "opened", "closed_at": None},
        }
        changes = dict(request.body)
        answer.body.update(events.get(changes.pop("state_event", None), {}) | changes)
        return answer

    def _compare(self, request):
        trunk, good, bad = list(self._merged), request.query["from"], request.query["to"]
        between = trunk[trunk.index(good) + 1 if good in trunk else 0 : trunk.index(bad) + 1] if bad in trunk else []
        return Answer(200, {"commits": [{"id": sha} for sha in between]})


def _time(text):
    return datetime.fromisoformat(text)
