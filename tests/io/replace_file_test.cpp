// Checkpoints and .npy files are both written by replace_file.
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <iterator>
#include <string>
#include <string_view>
#include <typeflow/io/input_file.hpp>
#include <typeflow/io/replace_file.hpp>
#include <utility>

#include "files.hpp"
#include "support/catch.hpp"

namespace fs = std::filesystem;

namespace {

void save(const fs::path& path, std::string_view content) { typeflow::detail::replace_file(path, {&content, 1}); }

auto files_beside(const fs::path& path) { return std::distance(fs::directory_iterator(path.parent_path()), {}); }

/// Saves in a child process, where `at_limit` handles the signal that stops a file at 100 bytes. Gives its wait status.
int save_too_much(const std::string& path, void (*at_limit)(int)) {
  const pid_t child = ::fork();
  if (child == 0) {
    const rlimit limit{100, 100};
    ::setrlimit(RLIMIT_FSIZE, &limit);
    std::signal(SIGXFSZ, at_limit);
    try {
      save(path, std::string(1000, 'n'));
    } catch (const typeflow::Error&) {
      ::_exit(1);
    }
    ::_exit(0);
  }
  int status = 0;
  REQUIRE(::waitpid(child, &status, 0) == child);
  return status;
}

TEST_CASE("a process that is killed while saving leaves the old file whole") {
  const files::Holding file("old");
  const int status = save_too_much(file.path(), [](int) { std::raise(SIGKILL); });
  REQUIRE((WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL));
  CHECK(file.text() == "old");
  save(file.path(), "new");
  CHECK(file.text() == "new");
}

TEST_CASE("a save that runs out of room is an error, and leaves the old file and nothing else") {
  const files::Holding file("old");
  const int status = save_too_much(file.path(), SIG_IGN);
  CHECK((WIFEXITED(status) && WEXITSTATUS(status) == 1));
  CHECK(file.text() == "old");
  CHECK(files_beside(file.path()) == 1);
}

TEST_CASE("saving keeps a file's permissions and the links to it") {
  const files::Holding file("old");
  const fs::path link = file.path() + " é 層";
  fs::create_symlink("file", link);
  fs::permissions(file.path(), fs::perms::owner_all);
  save(link, "new");
  CHECK(file.text() == "new");
  CHECK(fs::is_symlink(link));
  CHECK(fs::status(file.path()).permissions() == fs::perms::owner_all);
  CHECK(files_beside(file.path()) == 2);
}

TEST_CASE("saving keeps a file's owner and group") {
  const files::Holding file("old");
  // Only root can give a file away. For anyone else it stays their own.
  if (::geteuid() == 0) REQUIRE(::chown(file.path().c_str(), 1234, 2345) == 0);
  const auto owners = [&] {
    struct stat status{};
    REQUIRE(::stat(file.path().c_str(), &status) == 0);
    return std::pair(status.st_uid, status.st_gid);
  };
  const auto before = owners();
  save(file.path(), "new");
  CHECK(owners() == before);
}

TEST_CASE("only a regular file is read or replaced") {
  const support::TemporaryFile file;
  CHECK_THROWS_WITH(save(file.path() + "/inside", "new"), contains("file/inside") && contains("No such file"));
  CHECK_THROWS_WITH(save(fs::path(file.path()).parent_path(), "new"), contains("directory"));
  REQUIRE(::mkfifo(file.path().c_str(), 0600) == 0);
  CHECK_THROWS_WITH(save(file.path(), "new"), contains("not a regular file"));
  CHECK_THROWS_WITH(typeflow::detail::InputFile(file.path()), contains("not a regular file"));
  CHECK(files_beside(file.path()) == 1);
}

}  // namespace
