"""Patterns that recognise Apex in lower case, several times as fast as the parser."""

import re

_COMMENT = r"//[^\n]*+\n|/\*[^*]*+\*++(?:[^/][^*]*+\*++)*?/"
_STRING = r"'[^'\n\\]*+(?:'|(?:\\[\\'\x22bfnrtu][^'\n\\]*+)+')"
_SLASH = r"/(?![/*])"


def pattern(source: str) -> re.Pattern[str]:
    """Listed characters are matched much faster than a category of them."""
    return re.compile(source.replace(r"\w", "[a-z0-9_]").replace(r"\s", r"[ \t\n]"))


_NAME = r"[a-z_]\w*+"
_DOTTED = rf"{_NAME}(?:(?!\.)|(?>(?:\.{_NAME})+))"
_INDEX = r"(?:\[(?:[0-9]++|[a-z]\w*+)\]|)"
_KEYWORD = (
    r"(?:if|else|for|while|do|try|catch|finally|switch|when|new|class|enum|interface|break|continue|return|throw"
    r"|final|null|this(?!\.)|insert|update|upsert|delete|undelete|merge)\b"
)
# A string that may be a record's id is left to the rules.
_CONSTANT = rf"(?='(?!(?=\w*00)\w{{15,18}}')){_STRING}|[0-9]++(?:\.[0-9]++)?"
_BIND = rf":\s*+{_DOTTED}(?:\[[0-9]\]\.id)?"
_FILTER = rf"{_DOTTED}(?:\s*+!?=\s*+(?:{_CONSTANT}|null|true|false)|(?:\s*+!?=|\s++in)\s*+{_BIND})"
_SELECTED = rf"(?:count\(\)\s++|(?>(?:(?!from\b){_DOTTED}(?:\s*+,\s*+(?!from\b)|\s++(?=from\b)))+))"
_QUERY = (
    rf"\[\s*+select\s++{_SELECTED}from\s++{_NAME}(?:\s++where\s++{_FILTER}(?:\s++and\s++{_FILTER})*)?"
    rf"(?:\s++order by {_DOTTED}(?: asc| desc|))?(?:\s++limit [0-9]++)?\s*+\]{_INDEX}"
)
_TYPE = rf"{_DOTTED}(?:<(?:{_NAME}, ?)?{_DOTTED}(?:<{_DOTTED}>|)>|\[\]|)"
_LISTED = rf"\{{\s*+(?:(?:{_CONSTANT}|(?!new\b){_DOTTED}{_INDEX})\s*+(?:,\s*+(?!\}})|(?=\}})))*\}}(?![(\[])"
_OPERATOR = r"[+*/]|- |[=!>]=|[<>] |&&|\|\|"


def _chain(depth: int) -> str:
    """Names and calls with dots between them, whose arguments nest `depth` deep."""
    arguments = "|" + _values(depth - 1, rf"(?:{_NAME}\s*+=(?!=)\s*+|)", f",|{_OPERATOR}", r"\)") if depth else ""
    head = rf"(?:new\s++{_TYPE}\s*+(?:(?<!\])(?=\()|{_LISTED})|(?!new\b){_NAME})"
    link = rf"{head}(?:\(\s*+(?:(?=\)){arguments})\)|){_INDEX}"
    return rf"(?>(?:{link}(?:\s*+\.(?!new\b|class\b)(?=[a-z_])|(?![a-z0-9_.])))+)(?<!\.)"


def _values(depth: int, label: str, separator: str, end: str) -> str:
    """Values with a separator between them, up to `end`."""
    name, query = rf"(?!new\b){_DOTTED}(?=\s*+[,);])", f"|{_QUERY}" * (depth > 1)
    value = rf"(?>{name}|{label}(?:[!-]|\({_TYPE}\)\s*+(?=[a-z])|)(?>{_CONSTANT}|{_chain(depth)}{query}))"
    return rf"(?>(?:{value}\s*+(?:(?={end})|(?:{separator})\s*+(?!{end})))+)"


_DECLARED = rf"(?P<declared>(?:final |)(?!{_KEYWORD}){_TYPE}\s++(?!new\b){_NAME})\s*+(?:=\s*+|(?=;))"
_OPENING = rf"{_DOTTED}(?:\[\w++\]\.{_NAME}|)\s*+=(?!=)\s*+|(?=[a-z_][a-z0-9_.]*+\()"
_DML = r"(?:insert|update|delete) (?=[a-z])"
# A declaration, an assignment, a call or DML, in its commonest shapes. What it matches is well formed, though a
# name in it may be a reserved word.
PLAIN_STATEMENT = pattern(
    rf"(?:(?!{_KEYWORD})(?:{_OPENING})|{_DML}|{_DECLARED})(?:{_values(3, '', _OPERATOR, ';')}|(?<=\w));"
)


def _bracketed(depth: int) -> str:
    inner = f"|{_bracketed(depth - 1)}" if depth else ""
    return rf"[({{](?>(?:[^(){{}}'/]++|{_STRING}|{_COMMENT}|{_SLASH}{inner})*)[)}}]"


# Any code up to its first semicolon or the end of its first block, whether or not it is well formed.
ANY_STATEMENT = pattern(rf"(?>[^(){{}};'/]++|;|{_STRING}|{_COMMENT}|{_SLASH}|{_bracketed(9)})+?(?<=[;}}])")
GAP = pattern(rf"\s*+(?:(?!/)|(?>(?:(?:{_COMMENT})\s*+)*))")
COMMENT_OR_STRING = pattern(rf"{_COMMENT}|{_STRING}")
# It stops early inside a comment or a string.
ANY_CODE = pattern(rf"(?>(?:[^'/]++|{_STRING}|{_COMMENT}|{_SLASH})*)")
