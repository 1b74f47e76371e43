/* Gathers the constructors, and moves the code that a hook seldom runs out of its way. */
SECTIONS {
  .text.constructors : { *(.text.*__ctor* .text.startup* .text.*inventory*) }
} INSERT BEFORE .text;

SECTIONS {
  .text.seldom : {
    *(.text.*starlark* .text.*pagable* .text.*lalrpop* .text.*erased_serde* .text.*num_bigint*)
    *(.text.*execgate_compiler* .text.*regex_* .text.*rustls* .text.*ureq*)
    *(.text.*jsonc_parser* .text.*similar* .text.*clap_complete*)
  }
} INSERT AFTER .text;
