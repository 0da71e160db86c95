"""The name of a test, in one form for every runner."""

from typing import Any, Self

from pydantic_core import core_schema


class TestId(str):
    """A path from the repository's root, the names inside that file, and a case.

    It reads as `tests/test_cart.py::Cart::test_total[empty]`. Only a runner turns text into parts,
    because a title may hold any character. An id with fewer parts stands for all the tests in it.
    """

    __test__ = False
    path: str
    names: tuple[str, ...]
    case: str
    """As the runner prints it, such as `[empty]`."""

    def __new__(cls, path: str, *names: str, case: str = "") -> Self:
        test = super().__new__(cls, "::".join([path, *names]) + case)
        test.path, test.names, test.case = path, names, case
        return test

    def __getnewargs_ex__(self) -> tuple[tuple[str, ...], dict[str, str]]:
        return (self.path, *self.names), {"case": self.case}

    @property
    def name(self) -> str:
        """What follows the path. It is empty for a whole file."""
        return "::".join(self.names) + self.case

    @property
    def function(self) -> Self:
        """The test with all of its cases."""
        return type(self)(self.path, *self.names)

    @property
    def function_name(self) -> str:
        return "".join(self.names[-1:])

    def at(self, path: str) -> Self:
        """The same test in another file."""
        return type(self)(path, *self.names, case=self.case)

    def covers(self, test: "TestId") -> bool:
        """Whether `test` is this one, or lies inside this folder, file, class or function."""
        if self.path != test.path:
            return not self.names and (self.path == "." or test.path.startswith(f"{self.path}/"))
        return test.names[: len(self.names)] == self.names and self.case in ("", test.case)

    @classmethod
    def __get_pydantic_core_schema__(cls, source: Any, handler: Any) -> core_schema.CoreSchema:
        """It is saved as the list of its parts."""
        return core_schema.no_info_plain_validator_function(
            lambda parts: parts if isinstance(parts, cls) else cls(*parts[:-1], case=parts[-1]),
            serialization=core_schema.plain_serializer_function_ser_schema(
                lambda test: [test.path, *test.names, test.case]
            ),
        )
