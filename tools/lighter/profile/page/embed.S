// The page of `lighter profile --html`, as the two texts that its data goes between.
.section .rodata
.globl lt_page_start, lt_page_end
.hidden lt_page_start, lt_page_end

lt_page_start:
  .incbin "page.html"
  .ascii "<style>\n"
  .incbin "page.css"
  .asciz "</style>\n<script id=\"data\" type=\"application/json\">\n"

lt_page_end:
  .ascii "\n</script>\n<script>\n\"use strict\";\n"
  .incbin "words.js"
  .incbin "tracks.js"
  .incbin "timeline.js"
  .incbin "controls.js"
  .incbin "lists.js"
  .incbin "page.js"
  .asciz "</script>\n"

.section .note.GNU-stack, "", @progbits
