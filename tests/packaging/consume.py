"""Takes the library as a new user would, outside the checkout. The argument names the way; the rest go to CMake."""

import hashlib
import os
import re
import shutil
import sys
import tarfile
import tempfile
from collections.abc import Callable
from pathlib import Path

from toolchain import COMPILER, FLAGS, INCLUDE_PATH, ROOT, attempt, run

CONSUMER = Path(__file__).with_name("consumer")
LIBRARY_ONLY = ["-DTYPEFLOW_BUILD_TESTS=OFF", "-DTYPEFLOW_BUILD_EXAMPLES=OFF"]
DEPENDENCY_FLAGS = [f"-isystem{folder}" for folder in INCLUDE_PATH
                    if folder and not Path(folder).is_relative_to(ROOT / "include") and folder != "/usr/include"]
# The name in TYPEFLOW_<NAME>_URL: its CMake package, and one of its headers.
DEPENDENCIES = {
    "HANA": ("Boost", "boost/hana/version.hpp"),
    "XSIMD": ("xsimd", "xsimd/xsimd.hpp"),
    "JSON": ("nlohmann_json", "nlohmann/json.hpp"),
}
NOTHING_INSTALLED = [f"-DCMAKE_DISABLE_FIND_PACKAGE_{package}=ON" for package, _ in DEPENDENCIES.values()]


def configure_command(source: Path, build: str, *options: str) -> list[str | Path]:
    """Fetching is off unless `options` turn it on, so that no test can reach the network."""
    common = [f"-DCMAKE_CXX_COMPILER={COMPILER}", "-DTYPEFLOW_FETCH=OFF", *sys.argv[2:]]
    return ["cmake", "-S", source, "-B", build, *common, *options]


def build_consumer(*options: str) -> str:
    """Builds and runs the user's project, and returns the compiler's list of the headers that it read."""
    run(*configure_command(CONSUMER, "consumer", "-DCMAKE_CXX_FLAGS=-H", *options))
    headers = run("cmake", "--build", "consumer")
    run("consumer/consumer")
    return headers


def compile_consumer(*flags: str) -> None:
    run(COMPILER, "-std=c++20", *flags, CONSUMER / "main.cpp", "-o", "program")
    run("./program")


def expect_origin(listing: str, header: str, folder: Path) -> None:
    paths = re.findall(rf"\S*/{header}", listing)
    if not paths or not all(Path(path).resolve().is_relative_to(folder) for path in paths):
        sys.exit(f"{header} should come from {folder}, and came from {paths}.")


def pkg_config(prefix: Path) -> list[str]:
    return run("env", f"PKG_CONFIG_PATH={prefix}/share/pkgconfig", "pkg-config", "--cflags", "typeflow").split()


def files_in(folder: Path) -> dict[Path, bytes]:
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def local_archives() -> list[str]:
    """Packs the installed dependencies as their releases are laid out, and returns the options that fetch those."""
    options = [*NOTHING_INSTALLED, "-DTYPEFLOW_FETCH=ON"]
    for name, (_, header) in DEPENDENCIES.items():
        Path("probe.cpp").write_text(f"#include <{header}>\n", encoding="utf-8")
        installed = re.findall(rf"\S*/{header}", run(COMPILER, *FLAGS, "-M", "probe.cpp"))[0]
        with tarfile.open(f"{name}.tar", "w") as archive:
            archive.add(Path(installed).parent, f"{name}-release/include/{Path(header).parent}")
        options.append(f"-DTYPEFLOW_{name}_URL={Path(f'{name}.tar').resolve().as_uri()}")
    return options


def add_subdirectory() -> None:
    build_consumer(f"-DCHECKOUT={ROOT}")


def fetch_content() -> None:
    """From a git repository, on a machine that has no dependency."""
    for folder in ("include", "tools"):
        shutil.copytree(ROOT / folder, f"repository/{folder}")
    shutil.copy(ROOT / "CMakeLists.txt", "repository")
    git = ["git", "-C", "repository", "-c", "user.name=test", "-c", "user.email=", "-c", "commit.gpgsign=false"]
    for command in (["init", "--initial-branch=main"], ["add", "."], ["commit", "--message=Copy the library"]):
        run(*git, *command)
    headers = build_consumer(f"-DREPOSITORY={Path('repository').resolve().as_uri()}", *local_archives())
    for header in ("typeflow/typeflow.hpp", "boost/hana/version.hpp", "xsimd/xsimd.hpp"):
        expect_origin(headers, header, Path("consumer/_deps").resolve())


def fetched_install() -> None:
    """An install on a machine that has no dependency carries what it fetched."""
    refusal = attempt(*configure_command(ROOT, "refused", *LIBRARY_ONLY, *NOTHING_INSTALLED))
    if refusal.returncode == 0 or "typeflow needs hana" not in refusal.stdout:
        sys.exit(f"TYPEFLOW_FETCH=OFF should name what is missing:\n{refusal.stdout}")
    archives = local_archives()
    wrong_hash = "-DTYPEFLOW_HANA_SHA256=" + "0" * 64
    tampered = attempt(*configure_command(ROOT, "tampered", *LIBRARY_ONLY, *archives, wrong_hash))
    if tampered.returncode == 0 or "does not match" not in " ".join(tampered.stdout.split()):
        sys.exit(f"An archive with another hash should be refused:\n{tampered.stdout}")
    prefix = Path("prefix").resolve()
    digest = hashlib.sha256(Path("HANA.tar").read_bytes()).hexdigest()
    run(*configure_command(ROOT, "library", *LIBRARY_ONLY, *archives, f"-DTYPEFLOW_HANA_SHA256={digest}"))
    run("cmake", "--install", "library", "--prefix", prefix)
    shutil.rmtree("library")
    Path("io.cpp").write_text("#include <typeflow/io.hpp>\n", encoding="utf-8")
    by_pkg_config = run(COMPILER, "-std=c++20", *pkg_config(prefix), "-M", "io.cpp")
    for _, header in DEPENDENCIES.values():
        expect_origin(by_pkg_config, header, prefix)
    expect_origin(build_consumer(f"-Dtypeflow_ROOT={prefix}", *NOTHING_INSTALLED), "xsimd/xsimd.hpp", prefix)


def packages() -> None:
    """CPack's archive and .deb hold what an install does. One serves find_package, and the other pkg-config."""
    run(*configure_command(ROOT, "library", *LIBRARY_ONLY))
    run("cmake", "--install", "library", "--prefix", "installed")
    run("cpack", "--config", "library/CPackConfig.cmake", "-G", "TGZ;DEB", "-B", ".")
    (archive,), (deb,) = Path().glob("typeflow-*.tar.gz"), Path().glob("libtypeflow-dev_*_all.deb")
    run("cmake", "-E", "tar", "xf", archive)
    run("cmake", "-E", "tar", "xf", deb)
    run("cmake", "-E", "tar", "xf", *Path().glob("data.tar*"))
    from_archive, from_deb = Path(archive.name.removesuffix(".tar.gz")).resolve(), Path("usr").resolve()
    if not files_in(Path("installed")) == files_in(from_archive) == files_in(from_deb):
        sys.exit("The install, the archive and the .deb differ.")
    shutil.rmtree("library")
    expect_origin(build_consumer(f"-Dtypeflow_ROOT={from_archive}"), "typeflow/typeflow.hpp", from_archive)
    compile_consumer(*pkg_config(from_deb), *DEPENDENCY_FLAGS)


def single_header() -> None:
    Path("typeflow").mkdir()
    shutil.copy(ROOT / "single_include/typeflow/typeflow.hpp", "typeflow")
    compile_consumer("-I.", *DEPENDENCY_FLAGS)


def standalone_header() -> None:
    """The build target. tests/packaging/matrix.py runs programs on the same text."""
    run(*configure_command(ROOT, "library", *LIBRARY_ONLY))
    run("cmake", "--build", "library", "--target", "standalone_header")
    for header in Path("library/standalone/typeflow").iterdir():
        Path("user.cpp").write_text(f"#include <typeflow/{header.name}>\n", encoding="utf-8")
        read = run(COMPILER, "-std=c++20", "-Ilibrary/standalone", *DEPENDENCY_FLAGS, "-M", "user.cpp")
        # The debugger uses Boost.Lockfree where there is one, and summaries need Boost.CRC.
        bundled = "boost/hana" if header.name in ("debug.hpp", "summary.hpp") else "boost"
        if outside := re.findall(rf"\S*/(?:{bundled}|xsimd)/\S+", read):
            sys.exit(f"The stand-alone {header.name} includes {outside}.")
    text = Path("library/standalone/typeflow/typeflow.hpp").read_text(encoding="utf-8")
    for notice in ("Louis Dionne", "QuantStack", "Permission is hereby granted", "Redistributions of source code"):
        if notice not in text:
            sys.exit(f'The stand-alone header lacks the notice with "{notice}".')


def boost_headers() -> None:
    """A Boost with no package file, which CMake 4 passes over. A FindBoost that fails has any version do so."""
    hidden = [f"-DCMAKE_MODULE_PATH={Path.cwd()}", f"-DBoost_ROOT={Path('prefix').resolve()}"]
    Path("FindBoost.cmake").write_text("set(Boost_FOUND FALSE)\n", encoding="utf-8")
    Path("prefix/include/boost").mkdir(parents=True)
    Path("prefix/include/boost/hana.hpp").touch()
    for version, is_taken in ((107300, False), (109000, True)):
        Path("prefix/include/boost/version.hpp").write_text(f"#define BOOST_VERSION {version}\n", encoding="utf-8")
        result = attempt(*configure_command(ROOT, "library", *LIBRARY_ONLY, *hidden))
        if (result.returncode == 0) != is_taken or ("needs Boost 1.74" in result.stdout) == is_taken:
            sys.exit(f"With Boost {version}:\n{result.stdout}")


def variants() -> None:
    """With no optimization nothing is inlined, so the variants have as many functions in common as they can."""
    run(*configure_command(ROOT / "examples/many_processors", "build"))
    run("cmake", "--build", "build")
    here = "avx512" if "avx512bw" in Path("/proc/cpuinfo").read_text(encoding="utf-8").split() else ""
    emulated = {"qemu64": "baseline", "SandyBridge": "baseline", "Haswell,-xsave": "baseline", "Haswell": "avx2"}
    for processor, variant in {**emulated, "": here}.items():
        printed = run(*(["qemu-x86_64", "-cpu", processor] if processor else []), "build/many_processors")
        if f"{variant}: from -0.9640 to 0.9640\n" not in printed:
            sys.exit(f"On {processor or 'this processor'}, {variant} should have run, and it printed:\n{printed}")


WAYS: list[Callable[[], None]] = [
    add_subdirectory, fetch_content, fetched_install, packages, single_header, standalone_header, boost_headers,
    variants,
]

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        {way.__name__: way for way in WAYS}[sys.argv[1]]()
