# SPDX-License-Identifier: GPL-2.0
"""The libraries' error codes in words."""

import re

import pytest
from guest import run
from vendors import CUFILE_HEADER

pytestmark = pytest.mark.stock

CUFILE, HIPFILE = 0, 1
UNKNOWN = "a code that this program does not know"


def texts(api, codes):
    return dict(zip(codes, run("code-text", api, *codes).stdout.splitlines(), strict=True))


def names(api):
    """Of all codes that have words."""
    return {code: re.fullmatch(r"(\w+): \w.+", text)[1]
            for code, text in texts(api, [0, *range(4990, 5100)]).items() if text != UNKNOWN}


@pytest.mark.conda
def test_cufiles_names_and_numbers_are_those_of_its_header():
    theirs = {5000 + int(number): name for number, name in
              re.findall(r"CUFILE_OP\(CUFILEOP_BASE_ERR \+ (\d+),\s*(\w+)",
                         CUFILE_HEADER.read_text())}
    assert theirs.pop(max(theirs)) == "CU_FILE_IO_MAX_ERROR"
    assert names(CUFILE) == {0: "CU_FILE_SUCCESS", **theirs}


def test_hipfile_has_its_own_names_and_fewer_codes():
    ours = names(HIPFILE)
    assert ours.keys() == {0, *range(5001, 5039)} - {5021, 5032}
    assert len(set(ours.values())) == len(ours)
    assert all(name.startswith("hipFile") for name in ours.values())
    assert ours[5027] == "hipFileHandleNotRegistered"


def test_any_number_gets_words():
    for api in CUFILE, HIPFILE:
        assert set(texts(api, [-2**31, -5027, -1, 4095, 2**31 - 1]).values()) == {UNKNOWN}
    assert texts(7, [5027]) == {5027: UNKNOWN}
