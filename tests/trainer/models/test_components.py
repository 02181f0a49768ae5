import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

from foldin.core.model.ease import Ease
from foldin.core.model.model import Model
from foldin.sample import films_of


def test_a_listed_component_is_fitted_stored_folded_in_and_ranked_with():
    command = [sys.executable, "-m", "tests.trainer.models.added_component"]
    result = json.loads(subprocess.check_output(command, cwd=Path(__file__).parents[3]))
    assert result.pop("weight") > 0
    assert result == {"stored": 1, "vector": [21], "first": "item-22"}


def test_a_model_that_is_older_than_a_component_serves_without_it(films):
    arrays = {name: x for name, x in films.model.to_arrays().items() if "ease." not in name}
    older = replace(films, model=Model.from_arrays("v1", arrays))
    assert older.model.get(Ease) is None
    assert older.share_of("Horror", older.top([(each, 5) for each in films_of("Horror", 5)])) > 0.5
