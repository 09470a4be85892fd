// The two functions that Debian 12's C++ runtime takes from a glibc newer than 2.34. With them the
// archive also runs on Ubuntu 22.04 and Red Hat 9. Where glibc has its own, those are found first.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <link.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <unistd.h>

uint32_t arc4random(void) {
  uint32_t value = 0;
  if (getentropy(&value, sizeof value) != 0) {
    abort();
  }
  return value;
}

struct search {
  uintptr_t address;
  void* unwind_table;
};

static int find_unwind_table(struct dl_phdr_info* object, size_t size, void* data) {
  (void)size;
  struct search* search = data;
  bool holds_address = false;
  search->unwind_table = NULL;
  for (int i = 0; i < object->dlpi_phnum; ++i) {
    const ElfW(Phdr)* segment = &object->dlpi_phdr[i];
    const uintptr_t start = object->dlpi_addr + segment->p_vaddr;
    if (segment->p_type == PT_GNU_EH_FRAME) {
      search->unwind_table = (void*)start;
    } else if (segment->p_type == PT_LOAD && search->address >= start &&
               search->address < start + segment->p_memsz) {
      holds_address = true;
    }
  }
  return holds_address;
}

// libgcc calls this for each frame that an exception passes, and reads only dlfo_eh_frame.
int _dl_find_object(void* address, struct dl_find_object* result) {
  struct search search = {.address = (uintptr_t)address};
  if (dl_iterate_phdr(find_unwind_table, &search) == 0) {
    return -1;
  }
  *result = (struct dl_find_object){.dlfo_eh_frame = search.unwind_table};
  return 0;
}
