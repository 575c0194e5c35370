import pytest
from kubernetes.utils.quantity import parse_quantity

from respread.meta.quantities import parse_amounts

NUMBERS = ["0", "1", "+1.5", "-2", ".5", "5.", "128974848", "129e6", "1E-3"]
SUFFIXES = ["", *"numkMGTPE", *(f"{prefix}i" for prefix in "KMGTPE")]


def test_quantities_mean_what_they_do_to_the_kubernetes_client():
    written = {number + suffix: number + suffix for number in NUMBERS for suffix in SUFFIXES}
    assert parse_amounts(written) == {each: parse_quantity(each) for each in written}


@pytest.mark.parametrize("text", ["", "Mi", "1mi", "1 Gi", "1GB", "NaN", "inf", "1e31", "1e99999"])
def test_what_is_no_quantity_is_refused(text):
    with pytest.raises(ValueError, match="not a usable quantity"):
        parse_amounts({"memory": text})
