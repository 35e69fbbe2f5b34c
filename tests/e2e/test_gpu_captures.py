"""The real agent, over what real tools have printed on real machines."""

import os
import re
from pathlib import Path

import pytest
from gpu_tools import Gpu, GpuNode
from harness import REPOSITORY

CAPTURES = Path(os.environ.get("WEIR_DATA", REPOSITORY / "../shared/data")) / "gpu-smi"
pytestmark = pytest.mark.skipif(not CAPTURES.exists(), reason="needs gpu-smi in WEIR_DATA")

# A model to ask for, the start of the UUID, memory and its use in MiB, use in percent, and who holds it.
XML = {
    "a10g": ("a10g", "GPU-9a9a6c50", 23028, 22, 0, None),
    "gtx-1070-ti": ("1070ti", "GPU-f9ba66fc", 4096, 42, 0, None),
    "gtx-1660-ti": ("graphics device", "GPU-304a277d", 5912, 0, 0, None),
    "quadro-p2000-v12": ("p2000", "GPU-396caaed", 5120, 1, 0, None),
    "quadro-p400": ("p400", "GPU-8f750be4", 1998, 0, 0, None),
    "rtx-3060-v12": ("3060", "GPU-d6889ff6", 12288, 116, 0, None),
    "rtx-3080-v12": ("3080", "GPU-19d6d965", 10240, 1128, 0, None),
    "rtx-3080-v13": ("3080", "GPU-19d6d965", 10240, 9184, 65, None),
    "rtx-3090-v12": ("3090", "GPU-12345678", 24576, 1, 0, None),
    "rtx-4000-sff-ada-v13": ("rtx4000sffada", "GPU-37037c3f", 20475, 3534, 0, "4937 (python)"),
    "tesla-t4": ("t4", "GPU-d37e67a5", 15360, 1032, 0, "5762 (python)"),
}
# A model, how many, and the first's UUID, bytes and bytes in use.
ROCM = {
    "mi100_rocm571": ("mi100", 6, "AMD-0000:1e:00.0", 34342961152, 6782976),
    "mi100_rocm602": ("mi100", 4, "GPU-79ccd55167a2124a", 34342961152, 6750208),
    "rx6700xt_rocm430": ("amd", 1, "AMD-0000:07:00.0", 12868124672, 1622728704),
    "rx6700xt_rocm571": ("rdna2", 1, "AMD-0000:07:00.0", 12868124672, 1564491776),
    "rx6700xt_rocm602": ("rdna2", 1, "AMD-0000:07:00.0", 12868124672, 1572757504),
    "rx6700xt_rocm612": ("rdna2", 1, "AMD-0000:07:00.0", 12868124672, 1572745216),
    "vega-10-XT": ("amd", 1, "GPU-02150e7d042a1124", 17163091968, 17776640),
    "vega-20-WKS-GL-XE": ("mi50", 1, "GPU-02f048617326b1ea", 34342961152, 10850304),
}
# A model, and the profiles of its MIG devices.
SESSIONS = {
    "geforce-rtx-4080-super__595.71.05": ("4080super", []),
    "h100-80gb-hbm3__590.48.01": ("h100", []),
    "h100-mig__590.48.01": ("h100 mig", ["3g.40gb", "2g.20gb", "1g.10gb", "1g.10gb"]),
    "h200__590.48.01": ("h200", []),
    "h200-mig__590.48.01": ("h200 mig", ["1c.3g.71gb", "2c.3g.71gb", "2g.35gb", "1g.18gb", "1g.18gb"]),
    "l40s__595.80": ("l40s", []),
}


def in_bytes(size):
    number, unit = re.fullmatch(r"(\d+)(\D*)", size).groups()
    return int(number) * {"": 1, "B": 1, "Ki": 1 << 10, "Mi": 1 << 20, "Gi": 1 << 30}[unit]


def sampled_gpus(node):
    status = node.await_status(lambda status: status["gpus"] and status["gpus"][0]["memoryUsed"])
    return sorted(status["gpus"], key=lambda gpu: gpu["index"])


def sections_of(path):
    """For each command's arguments, what it printed each time."""
    sections = {}
    for arguments, text in re.findall(
        r"^# \$ nvidia-smi (.*)\n#+\n((?:(?!####).*\n)*)", path.read_text(), re.M
    ):
        sections.setdefault(arguments, []).append(text)
    return sections


def test_no_capture_is_left_out():
    stems = {path.stem.removeprefix("linux-x86_64__nvidia-") for path in CAPTURES.rglob("*.*")}
    assert stems == {*XML, *ROCM, *SESSIONS, "a100-sxm4-v12", "dgx1_topo_m", "LICENSE"}


@pytest.mark.parametrize("name", XML)
def test_nvidias_xml(bare, name):
    model, uuid, memory, used, use, holder = XML[name]
    node = GpuNode(bare)
    node.answer("-q -x", (CAPTURES / f"telegraf/nvidia/{name}.xml").read_text())
    [gpu] = sampled_gpus(node.start())
    assert gpu["uuid"].startswith(uuid)
    assert (in_bytes(gpu["memory"]), in_bytes(gpu["memoryUsed"])) == (memory << 20, used << 20)
    assert gpu["utilization"] == use
    assert gpu["fault"] == (f"it is held by process {holder}, which is not a job's" if holder else "")
    bare.submit("true", "--gpus", f"{model}:1")


def test_mig_devices_that_only_the_xml_tells_of(bare):
    node = GpuNode(bare)
    node.answer("-q -x", (CAPTURES / "telegraf/nvidia/a100-sxm4-v12.xml").read_text())
    gpus = sampled_gpus(node.start())
    parent = "GPU-513536b6-7d19-9063-b049-1e69664bb298"
    assert [gpu["uuid"] for gpu in gpus] == [f"MIG-{parent}/{instance}/0" for instance in (3, 4, 5, 6)]
    assert {(gpu["parent"], gpu["model"], gpu["memory"], gpu["utilization"]) for gpu in gpus} == {
        (parent, "NVIDIA A100-SXM4-80GB MIG 1g.20gb", "19968Mi", None)
    }
    for model in ("mig", "a100 mig", "1g.20gb"):
        bare.weir("run", "--gpus", f"{model}:1", "--gpu-memory", "20Gi", "--", "true")
    assert "MIG" in bare.refusal("submit", "--gpus", "a100:1", "--", "true")
    assert "20Gi" in bare.refusal("submit", "--gpus", "1", "--gpu-memory", "40Gi", "--", "true")


@pytest.mark.parametrize("name", ROCM)
def test_amds_json(bare, name):
    model, count, uuid, memory, used = ROCM[name]
    node = GpuNode(bare, tool="rocm-smi")
    node.answer("--json", (CAPTURES / f"telegraf/rocm/{name}.json").read_text())
    gpus = sampled_gpus(node.start())
    assert len({gpu["uuid"] for gpu in gpus}) == count
    assert (gpus[0]["uuid"], in_bytes(gpus[0]["memory"]), in_bytes(gpus[0]["memoryUsed"])) == (
        uuid,
        memory,
        used,
    )
    assert {(gpu["utilization"], gpu["fault"], len(gpu["links"])) for gpu in gpus} == {(0, "", 0)}
    bare.weir("run", "--gpus", f"{model}:{count}", "--", "true")


@pytest.mark.parametrize("name", SESSIONS)
def test_nvidias_text_when_idle_and_then_under_a_strangers_load(bare, name):
    model, profiles = SESSIONS[name]
    sections = sections_of(CAPTURES / f"nvidia_gpu_exporter/linux-x86_64__nvidia-{name}.txt")
    node = GpuNode(bare)
    for arguments in ("-L", "topo -m", "-q"):
        node.answer(arguments, sections[arguments][0])
    gpus = sampled_gpus(node.start())

    # The tool's own CSV says the same in other words.
    [query] = [texts[0] for arguments, texts in sections.items() if arguments.startswith("--query-gpu=")]
    columns = dict(zip(*(line.split(", ") for line in query.strip().splitlines()), strict=True))
    uuids = re.findall(r"UUID: (.*)\)", sections["-L"][0])
    assert [gpu["uuid"] for gpu in gpus] == (uuids[1:] or [columns["uuid"]])
    assert [gpu["model"] for gpu in gpus] == (
        [f"{columns['name']} MIG {profile}" for profile in profiles] or [columns["name"]]
    )
    if not profiles:
        assert f"{in_bytes(gpus[0]['memory']) >> 20} MiB" == columns["memory.total [MiB]"]
    assert not any("held" in gpu["fault"] for gpu in gpus)
    bare.weir("run", "--gpus", f"{model}:1", "--", "true")

    node.answer("-q", sections["-q"][1])
    node.await_status(lambda status: sum(in_bytes(gpu["memoryUsed"]) for gpu in status["gpus"]) > 1 << 30)
    assert (sampled_gpus(node)[0]["utilization"] is None) == bool(profiles)
    if not profiles:
        assert "is held by process" in sampled_gpus(node)[0]["fault"]


def test_a_stranger_holds_only_its_own_mig_device(bare):
    sections = sections_of(CAPTURES / "nvidia_gpu_exporter/linux-x86_64__nvidia-h100-mig__590.48.01.txt")
    for profile, faults in (("3g.40gb", [True]), ("1g.10gb", [False, False])):
        node = GpuNode(bare, profile.replace(".", "-"))
        node.answer("-L", sections["-L"][0])
        node.answer("-q", sections["-q"][1])
        assert ["memhog" in gpu["fault"] for gpu in sampled_gpus(node.start("--devices", profile))] == faults


def test_jobs_on_a_dgx1_get_gpus_that_nvlink_joins(bare):
    node = GpuNode(bare)
    node.show([Gpu(f"GPU-{index}") for index in range(8)])
    node.answer("topo -m", (CAPTURES / "ucx-py/dgx1_topo_m.txt").read_text())
    gpus = sampled_gpus(node.start())
    assert (gpus[0]["links"], gpus[6]["links"]) == ([1, 2, 3, 4], [2, 4, 5, 7])
    bare.start_job(bare.gate().wait, "--gpus", "1")
    job = bare.start_job(bare.gate().wait, "--gpus", "4")
    assert [gpu["index"] for gpu in sampled_gpus(node) if job in gpu["jobs"]] == [4, 5, 6, 7]
