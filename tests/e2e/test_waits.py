"""A wait for a server is lost time, and a server's wait for requests is none."""

import contextlib
import socket
import time
from typing import Callable

from tests.e2e.support import PROGRAMS, Started, TraceTest, columns, one
from tests.harness import TIMEOUT_SECONDS, Json, prefers_quiet, report

WAITER = PROGRAMS / "waiter"
LOOPBACK = "127.0.0.1"
PAUSE_SECONDS = 0.02


def answer_slowly(peer: socket.socket) -> None:
    with peer:
        while peer.recv(1):
            time.sleep(PAUSE_SECONDS)
            peer.send(b".")


def keep_one_connection(port: int) -> None:
    answer_slowly(socket.create_connection((LOOPBACK, port), TIMEOUT_SECONDS))


def keep_connecting(port: int) -> None:
    with contextlib.suppress(ConnectionError):
        while True:
            with socket.create_connection((LOOPBACK, port), TIMEOUT_SECONDS) as server:
                server.recv(1)
            time.sleep(PAUSE_SECONDS)


@prefers_quiet
class WaitTest(TraceTest):
    def served(self, scenario: str, client: Callable[[int], None]) -> Json:
        with Started([WAITER, scenario], self.new_folder(), {}) as job:
            assert job.process.stdout
            client(int(job.process.stdout.readline().split()[1]))
            return job.finish().report()

    def assert_is_a_server(self, process: Json) -> None:
        self.assertGreater(process["steps"]["idle_seconds"] or 0, 0.004, process["ledger"])
        # A busy machine may truly cause cpu-wait.
        self.assertLessEqual(set(columns(process["findings"], "cause")), {"cpu-wait"})

    def test_a_client_waits_for_the_network(self) -> None:
        with socket.create_server((LOOPBACK, 0)) as listener:
            listener.settimeout(TIMEOUT_SECONDS)
            port = listener.getsockname()[1]
            with Started([WAITER, "client", port], self.new_folder(), {}) as job:
                answer_slowly(listener.accept()[0])
                process = job.finish().report()
        finding = one(process["findings"], cause="network-wait")
        self.assertGreater(finding["share"], 0.5)
        self.assertIn(f"{LOOPBACK} port {port}", finding["evidence"])
        self.assertEqual((finding["culprits"], process["steps"]["idle_seconds"]), ([], None))

    def test_a_server_on_an_accepted_socket(self) -> None:
        self.assert_is_a_server(self.served("accepted", keep_one_connection))

    def test_a_server_on_a_listening_socket(self) -> None:
        self.assert_is_a_server(self.served("listener", keep_connecting))

    def test_a_server_that_sleeps_between_random_arrivals(self) -> None:
        self.assert_is_a_server(self.traced(WAITER, "arrivals").report())

    def test_a_wait_for_standard_input_is_not_put_down_to_a_busy_child(self) -> None:
        script = f'while echo -n .; do sleep {PAUSE_SECONDS}; done | "$0" input'
        process = one(report(self.traced("sh", "-c", script, WAITER).folder))
        self.assertIn("waits-for-input", columns(process["notes"], "cause"))
        self.assertLess(process["ledger"]["loader"], process["ledger"]["asleep"] / 4)
