#include "cli/commands.hpp"

int main(int argc, char** argv) {
  return unknot::tool::unknot_program().run(argc, argv);
}
