import flytekit
from work import loop


@flytekit.task
def failing_without_deck() -> int:
    loop(3)
    raise ValueError("the loss is NaN")
