from codeloop_jupyter.tools.cell_view import cell_text


def test_a_key_in_an_output_is_hidden_before_the_output_is_cut():
    key = "\n".join(["-----BEGIN RSA PRIVATE KEY-----", *["Ab3x" * 16] * 26, "-----END RSA PRIVATE KEY-----"])
    output = {"output_type": "stream", "text": "log line\n" * 200 + key}
    cell = {"id": "aaaa1111", "cell_type": "code", "source": "print(key)", "outputs": [output]}
    assert "Ab3x" not in cell_text(1, cell, shares_data=True)
