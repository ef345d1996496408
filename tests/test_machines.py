"""Processors, cards, quotas and terminals unlike the one that the tests run on."""

import logging
import os
import pty
import subprocess
import sys
import termios

import pytest
import torch

from unbubble import health, progress
from unbubble.errors import InputError, UnbubbleError
from unbubble.gnn import distributed
from unbubble.gnn.devices import fast_bfloat16, usable_device
from unbubble.gnn.muon import Muon, orthogonalised


def python(script, **environment):
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("OMP_")}
    return subprocess.check_output([sys.executable, "-c", script], env=inherited | environment, text=True).split()


@pytest.mark.parametrize(
    ("has_instructions", "aten", "onednn", "expected"),
    [
        (True, "AVX512", "", True),
        (True, "AVX512", "avx512_core_amx", True),
        (True, "AVX512", "AVX2", False),
        (True, "AVX512", "AVX512_CORE", False),
        (True, "AVX2", "", False),
        (False, "AVX512", "", False),
    ],
)
def test_bfloat16_is_used_only_where_torch_will_run_it_natively(monkeypatch, has_instructions, aten, onednn, expected):
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: has_instructions)
    monkeypatch.setattr(torch.backends.cpu, "get_cpu_capability", lambda: aten)
    monkeypatch.setenv("ONEDNN_MAX_CPU_ISA", onednn)
    assert fast_bfloat16("cpu") == expected


@pytest.mark.parametrize("precision", [torch.float32, torch.bfloat16])
@pytest.mark.parametrize("shape", [(24, 8), (8, 24)])
def test_muon_takes_torchs_own_steps(shape, precision):
    dice = torch.Generator().manual_seed(0)
    ours, theirs = (torch.nn.Parameter(torch.ones(shape)) for _ in range(2))
    optimisers = Muon([ours], 0.1, 0.3, precision), torch.optim.Muon([theirs], 0.1, 0.3, adjust_lr_fn="match_rms_adamw")
    for _ in range(3):
        ours.grad = theirs.grad = torch.randn(shape, generator=dice)
        for optimiser in optimisers:
            optimiser.step()
    assert torch.allclose(ours, theirs, atol=0.005)
    assert torch.linalg.svdvals(orthogonalised(ours.grad[None])).sub(1).abs().max() < 0.35


def test_a_wide_matrix_moves_as_far_in_blocks():
    matrix = torch.nn.Parameter(torch.zeros(256, 256))
    matrix.grad = torch.randn(256, 256, generator=torch.Generator().manual_seed(0))
    Muon([matrix], 1, 0, torch.float32).step()
    assert float(matrix.detach().square().mean().sqrt()) == pytest.approx(0.2, rel=0.15)


@pytest.mark.parametrize("first", ["import torch", "import os"])
def test_thread_pools_keep_to_a_containers_quota(first):
    """joblib reads the quota, and this variable stands for one."""
    script = (
        f"{first}; from unbubble.ingest.sources import read_source; read_source('sample');"
        "import os, pyarrow, threadpoolctl, torch;"
        "print(os.environ['OMP_WAIT_POLICY'], torch.get_num_threads(), pyarrow.cpu_count(),"
        "max(pool['num_threads'] for pool in threadpoolctl.threadpool_info()))"
    )
    assert python(script, LOKY_MAX_CPU_COUNT="1") == ["PASSIVE", "1", "1", "1"]


@pytest.fixture
def cards(monkeypatch):
    """Gives torch cards of these compute capabilities."""

    def cards(*capabilities):
        described = {
            "is_available": lambda: True,
            "device_count": lambda: len(capabilities),
            "get_device_capability": lambda card: capabilities[card],
            "get_device_name": lambda _: "Tesla V100",
            "get_arch_list": lambda: ["sm_75", "sm_80", "sm_90a", "sm_100", "compute_100"],
            "set_device": lambda _: None,
        }
        for name, function in described.items():
            monkeypatch.setattr(torch.cuda, name, function)

    return cards


def test_a_card_too_old_for_this_torch_is_named_and_not_used(cards, caplog):
    cards((7, 0))
    assert usable_device(None) == "cpu"
    assert "V100" in caplog.text
    with pytest.raises(InputError, match=r"no kernels for the Tesla V100.*7\.0"):
        usable_device("cuda")
    with pytest.raises(UnbubbleError, match="V100"):
        health.gpu(None)
    cards((7, 0), (8, 9))
    assert usable_device(None) == "cuda:1"
    cards((12, 0))
    assert usable_device(None) == "cuda"


@pytest.mark.parametrize(("count", "device", "backend"), [(1, "cuda:0", "gloo"), (2, "cuda:1", "cpu:gloo,cuda:nccl")])
def test_two_processes_share_one_card(cards, monkeypatch, count, device, backend):
    cards(*[(9, 0)] * count)
    monkeypatch.setattr(distributed, "size", lambda: 2)
    monkeypatch.setenv("LOCAL_RANK", "1")
    monkeypatch.setenv("LOCAL_WORLD_SIZE", "2")
    assert (distributed.own_device(None), distributed.backend()) == (device, backend)


def test_a_log_is_told_the_time_left_by_what_the_steps_cost(monkeypatch, caplog):
    clock = [0]
    monkeypatch.setattr("tqdm.std.time", lambda: clock[0])
    with caplog.at_level(logging.INFO, "unbubble"):
        for cost in progress.track([1, 2, 4], 7, "Training", [1, 2, 4]):
            clock[0] += 30 * cost
    assert caplog.messages[:2] == ["Training: 14%, about 03:00 left", "Training: 43%, about 01:59 left"]


def test_a_terminal_gets_a_bar():
    script = (
        "import time; from unbubble import progress; progress.show_on_stderr(); progress.SECONDS_BEFORE_A_BAR = 0\n"
        "for _ in progress.track(range(2), 2, 'Training'): time.sleep(0.15)"
    )
    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 80))
    subprocess.run([sys.executable, "-c", script], stderr=terminal, check=True)
    shown = os.read(screen, 10_000).decode()
    assert "Training:  50%|" in shown
    assert " left" in shown


@pytest.mark.skipif(sys.platform != "linux", reason="only there are workers forked")
def test_work_on_every_core_keeps_its_order_and_a_killed_worker_is_named():
    script = """
import os, threading
from unbubble import parallel
from unbubble.errors import UnbubbleError
parallel.usable_cpus = lambda: 2
def processes(): return len(set(parallel.on_every_core(lambda _: os.getpid(), range(20))))
print(list(parallel.on_every_core(lambda n: n * n, range(20))) == [n * n for n in range(20)], processes() > 1)
try:
    list(parallel.on_every_core(lambda n: n == 5 and os._exit(9), range(20)))
except UnbubbleError as error:
    print("killed" in str(error))
threading.Thread(target=threading.Event().wait, daemon=True).start()
print(processes())
"""
    assert python(script) == ["True", "True", "True", "1"]
