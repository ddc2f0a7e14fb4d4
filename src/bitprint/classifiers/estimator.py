"""scikit-learn's estimator interface, without its base class: importing that takes longer than classifying."""

from dataclasses import dataclass, fields
from typing import Any, Self

from bitprint.errors import ArgumentError


@dataclass(repr=False, eq=False)
class Estimator:
    """A dataclass whose fields are its parameters."""

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The parameters, by name."""
        return {name: getattr(self, name) for name in sorted(field.name for field in fields(self))}

    def set_params(self, **params: Any) -> Self:
        """Change some parameters; they take effect at the next `fit`."""
        if unknown := sorted(set(params) - set(known := self.get_params())):
            raise ArgumentError(f"{type(self).__name__} has no parameter {unknown[0]}; it has {', '.join(known)}")
        vars(self).update(params)
        return self

    def __repr__(self) -> str:
        defaults = {field.name: field.default for field in fields(self)}
        changed = [f"{name}={value!r}" for name, value in self.get_params().items() if value != defaults[name]]
        return f"{type(self).__name__}({', '.join(changed)})"
