// Checks the syntax of style sheets, and each declaration against the CSS specifications.
"use strict";

const fs = require("fs");
const css = require("css-tree");

for (const file of process.argv.slice(2)) {
  const complain = (line, message) => {
    console.log(`${file}:${line}: ${message}`);
    process.exitCode = 1;
  };
  const sheet = css.parse(fs.readFileSync(file, "utf8"), {
    positions: true,
    onParseError: (error) => complain(error.line, error.message),
  });
  css.walk(sheet, {
    visit: "Declaration",
    enter(node) {
      // The value of a custom property is known only in the browser.
      if (/^--|var\(/.test(css.generate(node))) return;
      const { error } = css.lexer.matchDeclaration(node);
      if (error) complain(node.loc.start.line, error.message);
    },
  });
}
