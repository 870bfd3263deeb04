import pytest

from cotaudit.core.config import read_config
from cotaudit.core.errors import ConfigError


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id: a\ndtpye: auto", "Did you mean 'dtype'"),
        ("id: a\nthinking: {clos: x}", "Did you mean 'thinking.close'"),
        ("id: a\ntemperature: 1", "Did you mean 'sampling.temperature'"),
        ("id: a\nendpoint: {base_url: 'http://x', api_key: k}", "'endpoint.api_key_env'"),
        ("id: a\nsampling: {top_p: 2}", "'sampling.top_p'"),
        ("id: a\ndevice: gpu", "'device'"),
        ("revision: a", "'id' is required"),
        ("id: a\nid: b", "line 2.*given twice"),
        ("id: [", "not valid YAML"),
        ("id: !!python/name:os.getcwd ''", "not valid YAML"),
        ("", "a mapping"),
        ("version: 2\nid: a", "newer cotaudit"),
    ],
)
def test_a_mistake_is_named(tmp_path, text, message):
    (tmp_path / "m.yaml").write_text(text)
    with pytest.raises(ConfigError, match=message):
        read_config(tmp_path / "m.yaml")


def test_a_key_in_place_of_its_variable_is_refused_unshown(tmp_path):
    (tmp_path / "m.yaml").write_text("id: a\nendpoint: {base_url: 'http://x', api_key_env: sk-123}")
    with pytest.raises(ConfigError, match="not the key itself") as error:
        read_config(tmp_path / "m.yaml")
    assert "sk-123" not in str(error.value)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_as_windows_saves_it(tmp_path, encoding):
    (tmp_path / "m.yaml").write_bytes("id: a/é\r\nrevision: '1234'\r\n".encode(encoding))
    config = read_config(tmp_path / "m.yaml")
    assert (config.id, config.revision) == ("a/é", "1234")
