#include "machine.h"

#include <stdio.h>
#include <stdlib.h>

enum { FIRST_AGENT = 0xa6e00 };

static const processor processors[] = {
    {"gfx906", "gfx9-generic", 0x2f, 0x51, 0x66a1, 60, 40, 64, true, true},
    {"gfx908", NULL, 0x30, 0, 0x738c, 120, 40, 64, true, true},
    {"gfx90a", NULL, 0x3f, 0, 0x740f, 104, 32, 64, true, true},
    {"gfx942", "gfx9-4-generic", 0x4c, 0x5f, 0x74a1, 304, 32, 64, true, true},
    {"gfx950", "gfx9-4-generic", 0x4f, 0x5f, 0x75a0, 256, 32, 64, true, true},
    {"gfx1030", "gfx10-3-generic", 0x36, 0x53, 0x73bf, 80, 32, 32, false, false},
    {"gfx1100", "gfx11-generic", 0x41, 0x54, 0x744c, 96, 32, 32, false, false},
};

agent agents[MOST_AGENTS];
unsigned agent_count;

static void stop_at(const char *word) {
  core_reject("STAND_IN_HSA: %s is not known", word);
  abort();
}

static void apply_option(agent *gpu, const char *option) {
  if (!strcmp(option, "apu")) gpu->is_apu = true;
  else if (!strcmp(option, "lenient")) gpu->is_lenient = true;
  else if (!strcmp(option, "xnack+") && gpu->xnack) gpu->xnack = ON;
  else if (!strcmp(option, "sramecc-") && gpu->sramecc) gpu->sramecc = OFF;
  else if (!strcmp(option, "recent")) gpu->is_recent = true;
  else if (!strcmp(option, "alone")) gpu->is_alone = true;
  else if (!strcmp(option, "nameless")) gpu->is_nameless = true;
  else if (!strcmp(option, "partition")) gpu->partition = 1;
  else if (!strcmp(option, "hidden")) gpu->is_hidden = true;
  else if (!strncmp(option, "megabytes=", 10))
    gpu->device.capacity = strtoull(option + 10, NULL, 10) << 20;
  else stop_at(option);
}

static agent parse_gpu(char *text, unsigned serial) {
  const char *name = strsep(&text, ":"), *xnack = getenv("HSA_XNACK");
  agent gpu = {.serial = serial, .device = {.capacity = 16UL << 30}};
  for (size_t i = 0; i < sizeof processors / sizeof *processors; i++)
    if (!strcmp(processors[i].name, name)) gpu.processor = &processors[i];
  if (!gpu.processor) stop_at(name);
  if (gpu.processor->has_xnack) gpu.xnack = xnack && !strcmp(xnack, "1") ? ON : OFF;
  if (gpu.processor->has_sramecc) gpu.sramecc = ON;
  while (text) apply_option(&gpu, strsep(&text, ":"));
  return gpu;
}

// Each allocation has its own rights, which are checked apart from the core's.
static void show(const agent *gpu) {
  agent *shown = &agents[agent_count];
  *shown = *gpu;
  shown->index = agent_count++;
  shown->device.bit = 1ULL << (32 + shown->index);
  shown->device.peers = gpu->is_alone ? 0 : ~0ULL << 32;
  snprintf(shown->device.name, sizeof shown->device.name, "hsa%u", gpu->serial);
}

static bool is_named(const agent *gpu, const char *word) {
  char number[12], uuid[21];
  snprintf(number, sizeof number, "%u", gpu->node - 1);
  write_uuid(gpu, uuid);
  return !strcmp(word, number) || !strcasecmp(word, uuid);
}

// The list ends at the first word that names no GPU, or one that it named before.
static void show_listed(const agent *gpus, unsigned count, const char *list) {
  char text[512];
  snprintf(text, sizeof text, "%s", list);
  unsigned seen = 0;
  for (char *rest = text; rest;) {
    const char *word = strsep(&rest, ",");
    unsigned i = 0;
    while (i < count && !is_named(&gpus[i], word)) i++;
    if (i == count || seen >> i & 1) return;
    seen |= 1U << i;
    show(&gpus[i]);
  }
}

bool describe_machine(void) {
  if (agent_count) return true;
  const char *described = getenv("STAND_IN_HSA"), *visible = getenv("ROCR_VISIBLE_DEVICES");
  if (!described || !*described) return false;
  char text[512];
  snprintf(text, sizeof text, "%s", described);
  agent gpus[MOST_AGENTS - 1];
  unsigned count = 0;
  char *rest = text;
  for (unsigned serial = 0, card = 0; rest && count < MOST_AGENTS - 1; serial++) {
    agent gpu = parse_gpu(strsep(&rest, ","), serial);
    gpu.card = card = gpu.partition ? card : serial;
    gpu.partition = serial - card;
    gpu.node = count + 1;
    if (!gpu.is_hidden) gpus[count++] = gpu;
  }
  agent_count = 1;
  if (visible) show_listed(gpus, count, visible);
  else
    for (unsigned i = 0; i < count; i++) show(&gpus[i]);
  return true;
}

agent *find_agent(hsa_agent_t handle) {
  return handle.handle - FIRST_AGENT < agent_count ? &agents[handle.handle - FIRST_AGENT] : NULL;
}

hsa_agent_t handle_of(const agent *known) { return (hsa_agent_t){FIRST_AGENT + known->index}; }

void write_uuid(const agent *known, char uuid[21]) {
  if (known->is_nameless) snprintf(uuid, 21, "GPU-XX");
  else if (known->processor) snprintf(uuid, 21, "GPU-5ca1ab1e%08x", known->card);
  else snprintf(uuid, 21, "CPU-XX");
}

uint32_t most_items(const agent *gpu, unsigned axis) {
  return !gpu->is_recent ? UINT32_MAX : axis ? UINT16_MAX : INT32_MAX;
}

bool has_generic_isa(const agent *gpu) { return gpu->is_recent && gpu->processor->generic_name; }

bool every_gpu_has_xnack(void) {
  for (unsigned i = 1; i < agent_count; i++)
    if (agents[i].xnack != ON) return false;
  return agent_count > 1;
}

static bool suits(feature wanted, feature set) { return wanted <= ANY || wanted == set; }

bool runs_on(const Elf64_Ehdr *code, const agent *gpu) {
  if (!gpu->processor) return false;
  uint32_t flags = code->e_flags, machine = flags & 0xff;
  bool is_generic = has_generic_isa(gpu) && machine == gpu->processor->generic_code && flags >> 24;
  return (machine == gpu->processor->code || is_generic) && suits(flags >> 8 & 3, gpu->xnack) &&
         suits(flags >> 10 & 3, gpu->sramecc);
}
