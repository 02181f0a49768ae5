"""Every setting, declared once. Each is a `FOLDIN_*` variable; command-line flags override them."""

from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, SecretStr, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict, SettingsError

from foldin.client.arguments import Seen
from foldin.core.data.durations import Duration
from foldin.core.data.event_types import EventType, EventTypes
from foldin.core.errors import InvalidInput

Origin = Annotated[str, Field(pattern=r"^[a-z][a-z0-9+.-]*://[^/*\sA-Z]+$")]
Split = Literal["time", "user", "random"]
Solver = Literal["auto", "numpy", "numba"]


def _low_then_high(scale: tuple[float, float]) -> tuple[float, float]:
    if not scale[0] < scale[1]:
        raise ValueError("give the lowest rating and then the highest, such as [1, 5]")
    return scale


class _Environment(BaseSettings):
    """Settings that are read from `FOLDIN_*` variables."""

    model_config = SettingsConfigDict(
        env_prefix="FOLDIN_", env_ignore_empty=True, str_strip_whitespace=True, frozen=True
    )

    @classmethod
    def load(cls, **flags: Any) -> Self:
        """Read the settings from the environment, overridden by the flags that are not None."""
        try:
            return cls(**{name: value for name, value in flags.items() if value is not None})
        except SettingsError as error:
            raise InvalidInput(f"a FOLDIN_* variable is not valid JSON: {error}") from None
        except ValidationError as error:
            problem = error.errors()[0]
            name = str(problem["loc"][0])
            given_as_flag = flags.get(name) is not None
            source = f"--{name.replace('_', '-')}" if given_as_flag else f"FOLDIN_{name.upper()}"
            raise InvalidInput(f"{source}: {problem['msg']}") from None

    @classmethod
    def from_flags(cls, flags: dict[str, Any]) -> Self:
        """Like `load`, given all of a command's flags. Those that are not fields are ignored."""
        return cls.load(**{name: flags.get(name) for name in cls.model_fields})


class Settings(_Environment):
    """The settings of the store, of records and of the service."""

    store: str = Field(default="./foldin-data", repr=False)
    redis_prefix: str = Field(default="foldin", pattern=r"^[\w.:-]+$")
    redis_allow_data_loss: bool = False
    redis_wait_for_replicas: int | None = Field(default=None, ge=0)
    cache_dir: Path | None = None

    event_types: dict[str, EventType] = {}
    rating_scale: Annotated[tuple[float, float], AfterValidator(_low_then_high)] | None = None
    seen: Seen = "exclude"
    item_lifetime: Duration | None = None
    retention: Duration | None = None

    host: str = "127.0.0.1"
    port: int = Field(default=8000, ge=1, le=65535)
    workers: int = Field(default=1, ge=1, le=256)
    api_key: SecretStr | None = None
    previous_api_key: SecretStr | None = None
    cors_origins: list[Origin] = []
    public_fields: list[str] = ["title"]
    store_deadline_ms: int = Field(default=1000, ge=10)
    max_requests: int = Field(default=1000, ge=1)
    token_requests_per_minute: int = Field(default=1200, ge=1)
    access_log: bool = False
    hot_users_mb: int | None = Field(default=None, ge=1)

    @cached_property
    def types(self) -> EventTypes:
        return EventTypes(self.event_types)

    @property
    def api_keys(self) -> list[bytes]:
        """The current key, and during a rotation the previous one."""
        keys = (self.api_key, self.previous_api_key) if self.api_key else ()
        return [key.get_secret_value().encode() for key in keys if key]


class TrainingSettings(_Environment):
    """How a model is fitted. The defaults are meant for any data."""

    solver: Solver = "auto"
    factors: int = Field(default=31, ge=1, le=512)  # with the bias, 32 fill whole SIMD registers
    epochs: int = Field(default=30, ge=1)
    learning_rate: float = Field(default=0.2, gt=0, le=1)
    regularization: float = Field(default=0.03, ge=0, le=100)
    refine: int = Field(default=12, ge=0)
    picking_factors: int = Field(default=64, ge=1, le=512)
    confidence: float = Field(default=6, gt=0, le=1000)
    min_count: int = Field(default=1, ge=1)
    seed: int = Field(default=0, ge=0, lt=2**31)


class EngineSettings(_Environment):
    """Where a training runs, and what it reads."""

    engine: Literal["local", "spark"] = "local"
    master: str | None = None
    parquet: str | None = Field(default=None, repr=False)
    partitions: int | None = Field(default=None, ge=1, le=4096)
    spark_conf: dict[str, str | bool | int | float] = Field(default={}, repr=False)
