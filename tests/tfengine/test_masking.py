from tfengine.masking import Redactor

SECRET = "abcabd-secret-0123456789"


def test_a_secret_cut_anywhere_leaves_no_long_piece():
    redactor = Redactor([SECRET])

    for cut in range(5, len(SECRET) - 4):
        assert redactor.piece(f"key abc{SECRET[:cut]}") == "key abc(sensitive)"
        assert redactor.piece(f"{SECRET[cut:]} done") == "(sensitive) done"
    assert redactor.piece(SECRET[3:12]) == "(sensitive)"


def test_other_text_is_left_as_it_is():
    assert Redactor([SECRET, "on"]).piece("789 abcab on secret abc") == "789 abcab on secret abc"


def test_a_secret_is_found_as_terraform_quotes_it_and_line_by_line():
    redactor = Redactor(['say "this"', "first line of a key\nsecond line of a key"])

    assert redactor.text('input = "say \\"this\\""') == 'input = "(sensitive)"'
    assert redactor.text("  + second line of a key") == "  + (sensitive)"


def test_a_secret_is_found_as_the_engine_reformats_it():
    redactor = Redactor(
        ["correct horse battery", "salt&pepper", '{"key": "inner-secret", "kind": "a"}', "48151623"]
    )

    assert redactor.text("got correct horse\n\x1b[31m│\x1b[0m battery.") == "got (sensitive)."
    assert redactor.text("salt\\u0026pepper") == "(sensitive)"
    assert redactor.text('key = "inner-secret", kind = "a"') == 'key = "(sensitive)", kind = "a"'
    assert redactor.value([48151623, 7, True]) == ["(sensitive)", 7, True]
