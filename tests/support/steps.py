"""A loop's branch: commit a step, try it, and drop it again if it is discarded."""


class Loop:
    def __init__(self, repo, gatebot, branch="evolve/night"):
        self.repo, self.branch, self._gatebot = repo, branch, gatebot

    def commit(self, change, message="a step"):
        return self.repo.commit(
            self.branch, change if isinstance(change, dict) else {"system.py": change}, message
        )

    def step(self, change, *flags, message="a step"):
        self.commit(change, message)
        ran = self("try", "--json", *flags)
        if ran.code == 1:
            self.repo.git("branch", "--force", self.branch, f"{self.branch}~1")
        return ran

    def __call__(self, command, *flags):
        return self._gatebot(command, "main", self.branch, *flags, cwd=self.repo.path)
