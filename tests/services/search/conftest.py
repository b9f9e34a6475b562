import pytest

pytest.register_assert_rewrite("tests.services.search.deliveries", "tests.services.search.searches")
