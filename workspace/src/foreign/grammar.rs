//! What the nodes of each language's tree are, in terms that all of them share.

use execgate_runtime::disk::{Foreign, Language};

pub(super) fn language(code: &Foreign<'_>, text: &str) -> tree_sitter::Language {
    let ending = code.file.and_then(|file| file.extension()?.to_str());
    match (code.language, ending) {
        (Language::JavaScript, Some("js" | "mjs" | "cjs" | "jsx")) => {
            tree_sitter_javascript::LANGUAGE
        }
        (Language::JavaScript, Some("tsx")) => tree_sitter_typescript::LANGUAGE_TSX,
        (Language::JavaScript, _) => tree_sitter_typescript::LANGUAGE_TYPESCRIPT,
        (Language::Ruby, _) => tree_sitter_ruby::LANGUAGE,
        (Language::Perl, _) => ts_parser_perl::LANGUAGE,
        (Language::Php, _) if text.contains("<?") => tree_sitter_php::LANGUAGE_PHP,
        (Language::Php, _) => tree_sitter_php::LANGUAGE_PHP_ONLY,
        (Language::Awk, _) => arborium_awk::language(),
        (Language::Python | Language::None, _) => tree_sitter_python::LANGUAGE,
    }
    .into()
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Name,
    /// An object, and a name after it.
    Member,
    Index,
    Call,
    Text,
    Number,
    /// Text that is run as a script.
    Backticks,
    /// Text that is split into words.
    Words,
    /// Text that is a pattern for files.
    Wildcard,
    /// Its parts, one after another.
    Concatenation,
    Operation,
    List,
    /// Its items take its place in a list.
    Spread,
    Map,
    Pair,
    Assignment,
    /// An assignment whose result is not followed.
    Update,
    Loop,
    /// A loop over a list, with a part in which one item is used.
    Comprehension,
    Function,
    Import,
    Print,
    /// awk's `print … | "command"` and `"command" | getline`.
    Pipe,
    /// awk's `print … > "file"` and `getline < "file"`.
    Redirection,
    /// It has the value of its first child.
    Wrapper,
    /// It has the value of its last child.
    Sequence,
    Skipped,
    Other,
}

pub(super) fn kind(name: &str, language: Language) -> Kind {
    match name {
        "identifier" | "constant" | "name" | "qualified_name" | "variable_name" | "scalar"
        | "array_variable" | "hash"
            if name != "hash" || language == Language::Perl =>
        {
            Kind::Name
        }
        "array" | "function" if language == Language::Perl => Kind::Name,
        "container_variable"
        | "bareword"
        | "import"
        | "shorthand_property_identifier"
        | "global_variable"
        | "instance_variable"
        | "meta_property"
        | "file" => Kind::Name,
        "attribute" | "member_expression" | "scope_resolution" => Kind::Member,
        "subscript"
        | "subscript_expression"
        | "element_reference"
        | "hash_element_expression"
        | "array_ref" => Kind::Index,
        "call"
        | "call_expression"
        | "new_expression"
        | "function_call_expression"
        | "ambiguous_function_call_expression"
        | "func1op_call_expression"
        | "func0op_call_expression"
        | "method_call_expression"
        | "member_call_expression"
        | "scoped_call_expression"
        | "func_call" => Kind::Call,
        "string"
        | "template_string"
        | "string_literal"
        | "interpolated_string_literal"
        | "encapsed_string"
        | "bare_string"
        | "heredoc"
        | "nowdoc"
        | "heredoc_beginning"
        | "autoquoted_bareword" => Kind::Text,
        "integer" | "number" => Kind::Number,
        "subshell" | "command_string" | "shell_command_expression" => Kind::Backticks,
        "quoted_word_list" => Kind::Words,
        "fileglob_expression" => Kind::Wildcard,
        "concatenated_string" | "chained_string" | "string_concat" => Kind::Concatenation,
        "binary_operator" | "binary_expression" | "binary" | "boolean_operator" => Kind::Operation,
        "list"
        | "tuple"
        | "set"
        | "array"
        | "string_array"
        | "list_expression"
        | "array_creation_expression"
        | "anonymous_array_expression"
        | "expression_list"
        | "exp_list"
        | "sequence_expression" => Kind::List,
        "list_splat" | "spread_element" | "splat_argument" | "variadic_unpacking" => Kind::Spread,
        "dictionary" | "object" | "hash" => Kind::Map,
        "pair" | "keyword_argument" => Kind::Pair,
        "assignment"
        | "assignment_expression"
        | "variable_declarator"
        | "assignment_exp"
        | "named_expression"
        | "as_pattern" => Kind::Assignment,
        "augmented_assignment" | "augmented_assignment_expression" | "operator_assignment" => {
            Kind::Update
        }
        "for_statement"
        | "for_in_statement"
        | "for_in_clause"
        | "for"
        | "foreach_statement"
        | "postfix_for_expression" => Kind::Loop,
        "list_comprehension"
        | "set_comprehension"
        | "dictionary_comprehension"
        | "generator_expression" => Kind::Comprehension,
        "function_definition"
        | "lambda"
        | "function_declaration"
        | "function_expression"
        | "arrow_function"
        | "method_definition"
        | "method"
        | "singleton_method"
        | "method_declaration"
        | "anonymous_function"
        | "func_def"
        | "subroutine_declaration_statement" => Kind::Function,
        "import_statement" | "import_from_statement" => Kind::Import,
        "print_statement" | "printf_statement" | "echo_statement" | "print_intrinsic" => {
            Kind::Print
        }
        "piped_io_statement" | "piped_io_exp" => Kind::Pipe,
        "redirected_io_statement" | "getline_file" => Kind::Redirection,
        "parenthesized_expression"
        | "parenthesized_statements"
        | "await"
        | "await_expression"
        | "as_expression"
        | "non_null_expression"
        | "satisfies_expression"
        | "grouping"
        | "interpolation"
        | "template_substitution"
        | "dictionary_splat"
        | "variable_declaration"
            if name != "variable_declaration" || language == Language::Perl =>
        {
            Kind::Wrapper
        }
        "module"
        | "program"
        | "source_file"
        | "expression_statement"
        | "argument"
        | "type_assertion"
        | "array_element_initializer" => Kind::Sequence,
        "comment" | "heredoc_body" | "regex" | "concatenating_space" => Kind::Skipped,
        _ => Kind::Other,
    }
}

/// Whether a child of a string stands for its own text, and so is no expression.
pub(super) fn is_string_part(name: &str) -> bool {
    matches!(
        name,
        "string_content"
            | "string_fragment"
            | "escape_sequence"
            | "escape_interpolation"
            | "escaped_delimiter"
            | "heredoc_content"
            | "heredoc_body"
            | "nowdoc_body"
            | "nowdoc_string"
    )
}

/// Whether such a child only marks the string's start or end.
pub(super) fn is_string_edge(name: &str) -> bool {
    matches!(name, "string_start" | "string_end" | "heredoc_start" | "heredoc_end")
}
