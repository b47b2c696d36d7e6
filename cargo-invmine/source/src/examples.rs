//! The examples in documentation, which are doctests.

fn is_fence(line: &str) -> bool {
    line.contains("```") || line.contains("~~~")
}

/// The example that opens on a line, with the attributes on its fence. `None` if no fence is there.
pub fn example_at(text: &str, line: usize) -> Option<String> {
    let mut lines = text.lines().skip(line.checked_sub(1)?).map(str::trim);
    let opening = lines.next().filter(|line| is_fence(line))?;
    // Only a bare fence closes it, and a longer one may hold shorter ones.
    let marks = |line: &str| line.matches(['`', '~']).count();
    let closes = |line: &&str| is_fence(line) && marks(line) >= marks(opening) && !line.contains(char::is_alphanumeric);
    Some(Vec::from_iter([opening].into_iter().chain(lines.take_while(|line| !closes(line)))).join("\n"))
}

/// All that may be an example in a Rust file's documentation, in order.
pub fn examples(tokens: proc_macro2::TokenStream, found: &mut Vec<String>) {
    use proc_macro2::TokenTree;
    let mut text = String::new();
    for tree in tokens {
        let TokenTree::Group(group) = tree else { continue };
        match syn::parse2::<syn::MetaNameValue>(group.stream())
            .ok()
            .filter(|pair| pair.path.is_ident("doc"))
            .map(|pair| pair.value)
        {
            Some(syn::Expr::Lit(syn::ExprLit { lit: syn::Lit::Str(line), .. })) => text += &(line.value() + "\n"),
            Some(included) => found.push(quote::quote!(#included).to_string()),
            None => examples(group.stream(), found),
        }
    }
    let mut open: Option<String> = None;
    for line in text.lines() {
        match (&mut open, is_fence(line)) {
            (None, true) => open = Some(line.trim().into()),
            (Some(_), true) => found.extend(open.take()),
            (Some(example), false) => *example += line.trim(),
            // Markdown takes an indented line as code.
            (None, false) => found.extend(line.starts_with("    ").then(|| line.trim().into())),
        }
    }
    found.extend(open);
}
