"""Write study-0.1.0.tar.gz. Run this with release 0.1.0 (commit baa7e6e) on the path.

The study has a fit of earlier settings, a named topic, an edited fits.md, --no-text, an absolute source,
a play that the release cut short at a note, and an interrupted fit.
"""

import json
import random
import shutil
import subprocess
import sys
import tarfile
import time
from pathlib import Path

import yaml

DIRECTORY = Path("/tmp/example")  # the files store this path
TOPICCHAINS = [sys.executable, "-m", "topicchains"]
LDA = {"corpus": "texts", "model": "lda", "topics": 2, "alpha": 0.5, "smoothing": 0.1}
STOP_WORDS = " and the very "  # between tokens, so only an excerpt contains them
PLAY = """<TEI xmlns="http://www.tei-c.org/ns/1.0"><text><body><div type="act"><div type="scene">
<sp><speaker>Miller</speaker><l>river boat fish bridge</l></sp>
<sp><speaker>Duke</speaker><l>crown sword castle horse<note><p>editor remark</p></note></l></sp>
<sp><speaker>Miller</speaker><l>mill river bridge boat</l></sp>
<sp><speaker>Duke</speaker><l>horse crown duke castle</l></sp>
</div></div></body></text></TEI>
"""


def write_study(fits):
    settings = {
        "out": "out",
        "corpora": {"texts": "texts.csv", "absolute": str(DIRECTORY / "texts.csv"), "play": "play.xml"},
        "sampling": {"chains": 2, "sweeps": 40, "warmup": 20, "thin": 2},
        "fits": fits,
    }
    (DIRECTORY / "study.yaml").write_text(yaml.safe_dump(settings, sort_keys=False))
    return [*TOPICCHAINS, "study", DIRECTORY / "study.yaml", "--no-text", "--cores=1"]


def remove_owner(member):
    member.uid = member.gid = 0
    member.uname = member.gname = ""
    return member


def main():
    DIRECTORY.mkdir()
    output_directory, rng = DIRECTORY / "out", random.Random(0)
    themes = [["river", "boat", "fish", "bridge", "mill"], ["crown", "sword", "castle", "horse", "duke"]]
    rows = [STOP_WORDS.join(rng.choices(themes[index % 2], k=20)) for index in range(12)]
    (DIRECTORY / "texts.csv").write_text("\n".join(["text", *rows, ""]))
    (DIRECTORY / "play.xml").write_text(PLAY)

    subprocess.run([*write_study({"earlier": LDA | {"alpha": 1}}), "--", "--until=fit"], check=True)
    fits = {"main": LDA | {"corpus": ["texts", "absolute", "play"]}}
    subprocess.run(write_study(fits), check=True)
    plan = json.loads((output_directory / ".study/plan.json").read_text())
    subprocess.run(
        [*TOPICCHAINS, "name", output_directory / plan["fits"][0]["path"], "0=Waterways"], check=True
    )
    with (output_directory / "fits.md").open("a") as page:
        page.write("\nA reader's note.\n")

    fits["long"] = LDA | {"chains": 1, "sweeps": 30_000, "thin": 1000, "seed": 2, "checkpoint_seconds": 0.1}
    with subprocess.Popen(write_study(fits)) as process:
        while not any(output_directory.glob("checkpoints/*seed2*/*/chain-0.h5")):
            time.sleep(0.01)
        process.terminate()
    for path in output_directory.glob("checkpoints/*/progress.json"):
        path.write_text(json.dumps(json.loads(path.read_text()) | {"host": "example"}))
    for name in ("logs", ".snakemake", "figures"):  # host paths, and large files
        shutil.rmtree(output_directory / name)
    with tarfile.open(Path(__file__).with_name("study-0.1.0.tar.gz"), "w:gz") as archive:
        archive.add(DIRECTORY, ".", filter=remove_owner)
    shutil.rmtree(DIRECTORY)


if __name__ == "__main__":
    main()
