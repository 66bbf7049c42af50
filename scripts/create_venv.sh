#!/bin/sh
# Creates .venv with the Python of .python-version, or with $PYTHON if that is set.
# Gets the interpreter with uv or micromamba if it is missing; otherwise says what to install.
version=$(cat .python-version)

has_version() {
    "$1" -c "import sys; sys.exit('%d.%d' % sys.version_info[:2] != '$version')" 2>/dev/null
}

create_venv() {
    "$1" -m venv --clear .venv
    exit
}

[ -n "$PYTHON" ] && create_venv "$PYTHON"
has_version .venv/bin/python && exit 0
for python in "python$version" python3 .venv-python/bin/python; do
    has_version "$python" && create_venv "$python"
done
if command -v uv >/dev/null && uv venv --quiet --clear --seed --python "$version" .venv; then
    exit 0
fi
if command -v micromamba >/dev/null &&
    micromamba create --yes --quiet --prefix "$PWD/.venv-python" --channel conda-forge "python=$version"; then
    create_venv .venv-python/bin/python
fi
echo "citescope needs Python $version: install it (brew install python@$version, or pyenv install $version), or install uv." >&2
exit 1
