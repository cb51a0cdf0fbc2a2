"""Sending writes to a service and killing it: while several are in flight, or as it answers one."""

import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

from gatebot.errors import Failed
from gatebot.model.suite import Suite
from gatebot.replica.service import Service
from gatebot.replica.service_requests import ServiceReply, ServiceRequest, send_requests
from gatebot.sandbox.shell_command import TimeLimit
from gatebot.text import counted, printable

WRITERS = 4  # fewer than the five connections that the simplest servers let wait


def send_fatal_write(
    service: Service, suite: Suite, write: ServiceRequest, limit: TimeLimit
) -> ServiceReply | None:
    """Send one write, and kill the service as it starts to answer. Return None if the status was cut off."""
    service.control.send_request("kill-at-reply")
    try:
        with limit.running():
            [reply] = send_requests(service, suite, [write._replace(reads_body=False)], limit)
    except Failed as failed:
        if failed.code != "service-failed":
            raise
        return None
    return reply


class InterruptedWrites:
    """Sends writes until the service has acknowledged `moment` of them, and then kills it.

    If no other write is in flight just then, the kill waits for the next acknowledgement.
    """

    def __init__(self, service: Service, writes: Sequence[ServiceRequest], moment: int) -> None:
        self.sent: set[str] = set()
        self.replies: dict[str, ServiceReply] = {}
        self.fatal: str | None = None  # the write whose acknowledgement set the kill off
        self._service = service
        self._unsent = iter(writes)
        self._moment = moment
        self._acknowledged = 0
        self._lock = threading.Lock()

    def run(self, suite: Suite, limit: TimeLimit) -> None:
        """Send the writes and kill the service. Raise `Failed` if there was no crash."""
        with limit.running(), ThreadPoolExecutor(WRITERS) as pool:
            writers = [pool.submit(self._write, suite, limit) for _ in range(WRITERS)]
        for writer in writers:
            writer.result()
        if self.fatal is None:
            raise self._explain_no_crash()
        if self._service.control.send_request("listening"):
            raise Failed(
                "unmeasured",
                "the service still listened after the kill, so there was no crash.",
                "Have `start` run the server itself, and not through a daemon such as Docker's.",
            )

    def _write(self, suite: Suite, limit: TimeLimit) -> None:
        try:
            for reply in send_requests(self._service, suite, self._take_writes(), limit):
                if self._record(reply):
                    self._service.control.send_request("end", True)
        except Failed as failed:
            is_cut_by_the_kill = self.fatal is not None and failed.code == "service-failed"
            if not is_cut_by_the_kill:
                raise

    def _take_writes(self) -> Iterator[ServiceRequest]:
        while True:
            with self._lock:
                write = next(self._unsent, None)
                if write is None or self.fatal is not None:
                    return
                self.sent.add(write.id)
            yield write

    def _record(self, reply: ServiceReply) -> bool:
        """Keep the reply, and say whether to kill the service now."""
        with self._lock:
            if reply.acknowledged or self.fatal is None:  # a later error may be the kill's doing
                self.replies[reply.id] = reply
            if self.fatal is not None or not reply.acknowledged:
                return False
            self._acknowledged += 1
            if self._acknowledged >= self._moment and len(self.sent) > len(self.replies):
                self.fatal = reply.id
            return self.fatal is not None

    def _explain_no_crash(self) -> Failed:
        refusals = [reply.error for reply in self.replies.values() if not reply.acknowledged]
        example = f" One got: {printable(refusals[0] or '', 200)}" if refusals else ""
        return Failed(
            "unmeasured",
            f"the service acknowledged {self._acknowledged:,} of {counted(len(self.sent), 'write')}, "
            f"and the moment for the crash never came.{example}",
            f"Have it answer each write with a 2xx status. {self._service.log.describe_location()}",
        )
