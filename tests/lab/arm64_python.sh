#!/bin/sh
# Unpacks Debian's arm64 Python and the aarch64 wheels into FOLDER, for qemu-aarch64. It installs nothing.
# Needs Debian or a derivative with arm64 packages, qemu-user and uv. Afterwards FOLDER/python runs that Python.
set -eu
mkdir -p "${1:?usage: arm64_python.sh FOLDER}"
folder=$(realpath "$1")
mkdir -p "$folder/lists/partial" "$folder/archives/partial" "$folder/root"
: >"$folder/status"

arm_apt() {
    apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o Dir::State::lists="$folder/lists" \
        -o Dir::State::status="$folder/status" -o Dir::Cache="$folder" "$@"
}
arm_apt update
arm_apt install --yes --download-only --no-install-recommends python3 libstdc++6
for package in "$folder"/archives/*.deb; do dpkg-deb --extract "$package" "$folder/root"; done
[ -e "$folder/root/lib" ] || ln -s usr/lib "$folder/root/lib"

# onnxruntime reads this file, and crashes on an x86 host's. QEMU looks under the root first.
mkdir -p "$folder/root/proc"
for core in $(seq 0 $(($(nproc --all) - 1))); do
    printf 'processor\t: %s\nFeatures\t: fp asimd\nCPU implementer\t: 0x41\nCPU architecture: 8\n' "$core"
    printf 'CPU variant\t: 0x0\nCPU part\t: 0xd08\nCPU revision\t: 3\n\n'
done >"$folder/root/proc/cpuinfo"

version=$(readlink "$folder/root/usr/bin/python3" | sed s/python//)
uv pip install --quiet --target "$folder/wheels" --python-version "$version" --only-binary :all: \
    --python-platform aarch64-manylinux_2_31 numpy onnxruntime opencv-python-headless pydantic

cat >"$folder/python" <<END
#!/bin/sh
export PYTHONPATH="$folder/wheels:\${PYTHONPATH:-}"
exec qemu-aarch64 -L "$folder/root" "$folder/root/usr/bin/python3" "\$@"
END
chmod +x "$folder/python"
