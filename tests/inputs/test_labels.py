"""One spelling for a label, whatever the type of file."""

from fairopt.inputs.spellings import respelled


def test_booleans_and_numbers_have_one_spelling():
    spellings = {"TRUE": "True", "false": "False", "10.0": "10", "10,00": "10", "-0.0": "0"}
    spellings |= {"1,5": "1.5", "-2.500": "-2.5", "0,1250": "0.125"}
    assert respelled(list(spellings)).tolist() == list(spellings.values())


def test_words_and_thousands_stay_as_they_are():
    labels = ["100", "300,000", "v1.0", "1.0.0", "truest", ""]
    assert respelled(labels).tolist() == labels
