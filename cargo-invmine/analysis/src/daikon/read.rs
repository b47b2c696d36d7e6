//! Reads `.decls` and `.dtrace` files as a stream. Either may hold declarations and samples.

use super::declaration;
use super::lines::{Lines, Malformed};
use super::trace::{Point, Trace};
use super::value::{self, Cell};
use std::io::Read;

const NONCE: &[u8] = b"this_invocation_nonce";

impl Trace {
    /// Adds a file's contents. Declarations must come before their samples.
    pub fn read(&mut self, input: impl Read) -> Result<(), Malformed> {
        let (mut lines, mut cells) = (Lines::new(input), Vec::new());
        while let Some(line) = lines.next()? {
            if line.is_empty() || line.starts_with(b"#") || line.starts_with(b"//") {
                continue;
            } else if let Some(&point) = self.point_ids.get(line) {
                self.sample(point, &mut lines, &mut cells)?;
            } else {
                let line = String::from_utf8_lossy(line).into_owned();
                self.record(&line, &mut lines)?;
            }
        }
        Ok(())
    }

    /// Reads a record that is not a sample.
    fn record(&mut self, line: &str, lines: &mut Lines<impl Read>) -> Result<(), Malformed> {
        let first_line = lines.number;
        let (keyword, rest) = line.split_once([' ', '\t']).map_or((line, ""), |(first, rest)| (first, rest.trim()));
        match keyword {
            "ppt" => self.declare(rest.into(), declaration::version_2(rest, lines)?, first_line)?,
            "DECLARE" => {
                let point = declaration::version_1(lines)?;
                self.declare(point.name.clone(), point, first_line)?;
            }
            "decl-version" if rest != "2.0" => {
                return Err(lines.error(format!("the version is `{rest:.60}`; invmine reads 1 and 2.0")));
            }
            "decl-version" | "input-language" => {}
            "var-comparability" => self.ignores_comparability = rest == "none",
            "VarComparability" => self.ignores_comparability = lines.text()?.is_some_and(|kind| kind == "none"),
            "ListImplementors" => while lines.text()?.is_some() {},
            _ if line.contains(":::") => {
                return Err(
                    lines.error(format!("`{line:.200}` is not declared; if there is a `.decls` file, pass that too"))
                );
            }
            _ if line.contains('\0') => {
                return Err(lines.error("it is not UTF-8 text; if it is UTF-16, save it as UTF-8"));
            }
            _ => return Err(lines.error(format!("`{line:.60}` starts neither a declaration nor a sample"))),
        }
        Ok(())
    }

    fn declare(&mut self, label: String, mut point: Point, line: usize) -> Result<(), Malformed> {
        if self.ignores_comparability {
            for variable in &mut point.variables {
                variable.comparability = [-1; 2];
            }
        }
        let labels =
            |point: &Point| point.variables.iter().map(|it| (it.label.clone(), it.kind.clone())).collect::<Vec<_>>();
        match self.point_ids.get(label.as_bytes()) {
            Some(&known) if labels(&self.points[known]) != labels(&point) => {
                let cause = format!("`{}` is declared again, with other variables", point.name);
                return Err(Malformed { line, cause });
            }
            Some(_) => {}
            None => {
                // A sample may spell the name with its escapes or without.
                self.point_ids
                    .extend([label, point.name.clone()].map(|name| (name.into_bytes().into(), self.points.len())));
                self.points.push(point);
            }
        }
        Ok(())
    }

    fn sample(&mut self, id: usize, lines: &mut Lines<impl Read>, cells: &mut Vec<Cell>) -> Result<(), Malformed> {
        let first_line = lines.number;
        let nonce = self.values(id, lines, cells)?;
        let (function, place) = self.points[id].split_name();
        if place == "ENTER" {
            self.open.entry((id, nonce)).or_default().push(cells.clone());
            return Ok(());
        } else if place.starts_with("EXIT") {
            let is_entry = |point: &Point| point.split_name() == (function, "ENTER");
            let entry = self.points[id].entry.or_else(|| self.points.iter().position(is_entry));
            let waiting = entry.and_then(|entry| self.open.remove_entry(&(entry, nonce)));
            let Some((key, mut calls)) = waiting else {
                return Err(Malformed { line: first_line, cause: format!("this exit from `{function}` has no entry") });
            };
            self.points[id].entry = entry;
            self.points[id].cells.extend(calls.pop().unwrap_or_default());
            if !calls.is_empty() {
                self.open.insert(key, calls);
            }
        }
        self.points[id].cells.extend_from_slice(cells);
        self.points[id].samples += 1;
        Ok(())
    }

    /// Reads the values of a sample into `cells`, and gives its nonce.
    fn values(
        &mut self,
        id: usize,
        lines: &mut Lines<impl Read>,
        cells: &mut Vec<Cell>,
    ) -> Result<Option<u64>, Malformed> {
        let (point, mut nonce) = (&self.points[id], None);
        let cut_off = |lines: &Lines<_>| lines.error(format!("the file ends inside a sample of `{}`", point.name));
        cells.clear();
        let mut variables = point.variables.iter().filter(|variable| variable.constant.is_none()).peekable();
        loop {
            let expected = variables.peek();
            if !expected.is_some_and(|variable| lines.skip(&variable.label, 1)) {
                match (lines.next()?, expected) {
                    (Some(NONCE), _) if cells.is_empty() && nonce.is_none() => {
                        let number = lines.next()?.and_then(value::integer);
                        nonce =
                            Some(number.ok_or_else(|| lines.error("a number must follow `this_invocation_nonce`"))?
                                as u64);
                        continue;
                    }
                    (None | Some(b""), None) => return Ok(nonce),
                    (None, Some(_)) => return Err(cut_off(lines)),
                    (Some(line), Some(variable))
                        if line == variable.label.trim_ascii_end() || line == variable.name.as_bytes() => {}
                    (Some(line), _) => {
                        let wanted = expected.map_or("a blank line".into(), |it| format!("the variable `{}`", it.name));
                        let (name, found) = (&point.name, String::from_utf8_lossy(line));
                        let cause = format!("`{name}` should have {wanted} here, not `{found:.60}`");
                        return Err(lines.error(cause));
                    }
                }
            }
            let Some(variable) = variables.next() else { return Ok(nonce) };
            let Some(text) = lines.next()? else { return Err(cut_off(lines)) };
            let Some(cell) = self.pool.read(text, &variable.kind) else {
                let cause = format!("`{:.60}` is no value for `{}`", String::from_utf8_lossy(text), variable.name);
                return Err(lines.error(cause));
            };
            cells.push(match if lines.skip(b"1\n", 1) { Some(&b"1"[..]) } else { lines.next()? } {
                Some(b"0" | b"1") => cell,
                Some(b"2") => Cell::MISSING,
                Some(_) => {
                    return Err(lines.error(format!("the modified bit of `{}` must be 0, 1 or 2", variable.name)));
                }
                None => return Err(cut_off(lines)),
            });
        }
    }
}
