"""A small collection of papers in three areas, each with its own words and authors."""

import json

import numpy as np

AREAS = {
    "ICML": ("Machine Learning", "kernel gradient convex bandit regret margin"),
    "ACL": ("Natural Language", "parser syntax translation corpus lexicon grammar"),
    "IJCAI": ("Artificial Intelligence", "agent planning logic auction game constraint"),
}
COMMON = ["method", "result", "propose", "novel"]


def make_papers(count=60):
    """Sorted by venue, as real files are. Each paper also has one word and one author of its own."""
    rng, papers = np.random.default_rng(0), []
    for number in range(count):
        venue = list(AREAS)[3 * number // count]
        area, words = AREAS[venue][0], AREAS[venue][1].split()
        unique_word = "zz" + "".join(chr(ord("a") + int(digit)) for digit in str(number))
        regular_authors = [f"{venue} Regular{index}" for index in rng.choice(4, 2, replace=False)]
        papers.append(
            {
                "id": f"p{number}",
                "title": " ".join(rng.choice(words, 2)),
                "abstract": " ".join([*rng.choice(words, 20), *rng.choice(COMMON, 6), unique_word]),
                "authors": [*regular_authors, f"Only {unique_word}"],
                "venue": venue,
                "area": area,
            }
        )
    return papers


def write_json(path, papers):
    path.write_text("".join(json.dumps(paper) + "\n" for paper in papers))
    return path


def write_arnetminer(path, papers):
    tagged = "#*{title}\n#@{names}\n#t2010\n#c{venue}\n#index{id}\n#!{abstract}\n\n"
    path.write_text("".join(tagged.format(names=",".join(paper["authors"]), **paper) for paper in papers))
    return path
