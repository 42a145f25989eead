import numpy as np
import pandas as pd
import pytest
from effects.simulation import Scenario, fit_simulation, relabel_fit, simulate_effects


@pytest.fixture(scope="session")
def frame():
    """The metadata of `speeches`: 15 speakers with 8 speeches each."""
    speakers, rng = np.arange(120) % 15, np.random.default_rng(0)
    years = 1950 + 4 * speakers + rng.integers(4, size=120)
    return pd.DataFrame(
        {
            "speaker": [f"speaker {number}" for number in speakers],
            "party": np.array(["Tory", "Whig"])[speakers % 2],
            "region": rng.choice(["north", "south", "west"], 120),
            "year": years,
            "date": [f"{year}-07-02" for year in years],
            "vote %": rng.uniform(30, 70, 120).round(1),
        }
    )


@pytest.fixture(scope="session")
def speeches(frame):
    return relabel_fit(fit_simulation(simulate_effects(Scenario(120, 40, author_count=15), seed=0)), frame)
