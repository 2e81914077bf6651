"""A Prefect server as its UI sees it, over plain HTTP."""

from concurrent.futures import ThreadPoolExecutor

import httpx

from support import wait_until

_ENDED = {"COMPLETED", "FAILED", "CRASHED", "CANCELLED"}


class Prefect:
    def __init__(self, url, password):
        self.url, self.password = url, password

    def call(self, method, path, **body):
        return self.send(method, path, body)

    def send(self, method, path, body):
        auth = tuple(self.password.split(":"))
        options = {"json": body, "auth": auth, "timeout": 120, "trust_env": False}
        # Once only, as the UI asks. Prefect's Python client would ask again after a 503.
        response = httpx.request(method, f"{self.url}/api/{path}", **options)
        assert response.is_success, response.text
        return response.json() if response.content else None

    def deployment(self, name):
        return self.call("GET", f"deployments/name/{name}/{name}")

    def start(self, name, **parameters):
        path = f"deployments/{self.deployment(name)['id']}/create_flow_run"
        return Run(self, self.call("POST", path, parameters=parameters)["id"])

    def submit_many(self, name, count, **parameters):
        """From four browsers at once. The runs are for a distant day, so that none takes a core."""
        path = f"deployments/{self.deployment(name)['id']}/create_flow_run"
        later = {"type": "SCHEDULED", "state_details": {"scheduled_time": "2100-01-01T00:00:00Z"}}

        def submit(_):
            return self.call("POST", path, parameters=parameters, state=later)["id"]

        with ThreadPoolExecutor(4) as browsers:
            return set(browsers.map(submit, range(count)))

    def runs(self, flow):
        query = {"flows": {"name": {"any_": [flow]}}, "sort": "EXPECTED_START_TIME_ASC"}
        return [Run(self, one["id"]) for one in self.call("POST", "flow_runs/filter", **query)]


class Run:
    def __init__(self, prefect, id):
        self.prefect, self.id = prefect, id

    def __getitem__(self, key):
        return self.prefect.call("GET", f"flow_runs/{self.id}")[key]

    def ended(self):
        return self["state_type"] in _ENDED

    def ends(self, name="Completed"):
        """Waits for it to end in this state, and gives its closing message."""
        wait_until(self.ended, seconds=400, pause=0.5)
        state = self["state"]
        assert state["name"] == name, f"{state['message']}\n{self.log()[-3000:]}"
        return state["message"]

    def cancel(self):
        self.prefect.call("POST", f"flow_runs/{self.id}/set_state", state={"type": "CANCELLING"})

    def artifacts(self):
        found = self._own("artifacts")
        return {one["key"]: one["data"] for one in sorted(found, key=lambda one: one["created"])}

    def log(self):
        return "\n".join(line["message"] for line in self._own("logs"))

    def _own(self, kind):
        query = {kind: {"flow_run_id": {"any_": [self.id]}}}
        return self.prefect.call("POST", f"{kind}/filter", **query)
