//! Lua 5.1's grammar: chunks, functions and statements.

mod expressions;

use super::SyntaxError;
use super::lexer::{Lexer, Token};
use super::syntax::*;

/// Lua's own limits.
const MAX_NESTING: u32 = 200;
const MAX_LOCALS: usize = 200;

type Parsed<T> = Result<T, SyntaxError>;

#[derive(Default)]
struct OpenFunction {
    function: Function,
    /// Where its variables start among those in scope.
    first_in_scope: usize,
    loops: u32,
}

struct Parser<'a> {
    lexer: Lexer<'a>,
    token: Token,
    /// The line on which the token before ended.
    last_line: Line,
    nesting: u32,
    variables: Vec<VariableInfo>,
    scope: Vec<Variable>,
    current: OpenFunction,
    most_parameters: usize,
    function_count: usize,
}

pub fn parse(source: &[u8]) -> Parsed<Chunk> {
    let mut parser = Parser {
        lexer: Lexer::new(source),
        token: Token::End,
        last_line: 1,
        nesting: 0,
        variables: Vec::new(),
        scope: Vec::new(),
        current: OpenFunction::default(),
        most_parameters: 0,
        function_count: 1,
    };
    parser.current.function.has_varargs = true;
    parser.advance()?;
    let body = parser.block()?;
    if parser.token != Token::End {
        return Err(parser.lexer.error("'<eof>' expected"));
    }
    Ok(Chunk {
        main: Function { body, ..parser.current.function },
        variables: parser.variables,
        most_parameters: parser.most_parameters,
        function_count: parser.function_count,
    })
}

impl Parser<'_> {
    fn advance(&mut self) -> Parsed<Token> {
        self.last_line = self.lexer.line;
        Ok(std::mem::replace(&mut self.token, self.lexer.next()?))
    }

    fn symbol(&self) -> &'static str {
        if let Token::Symbol(symbol) = self.token { symbol } else { "" }
    }

    fn accept(&mut self, symbol: &str) -> Parsed<bool> {
        let found = self.symbol() == symbol;
        if found {
            self.advance()?;
        }
        Ok(found)
    }

    fn expect(&mut self, symbol: &str) -> Parsed<()> {
        if self.accept(symbol)? { Ok(()) } else { Err(self.lexer.error(&format!("'{symbol}' expected"))) }
    }

    fn close(&mut self, symbol: &str, opener: &str, line: Line) -> Parsed<()> {
        if self.symbol() == symbol || line == self.lexer.line {
            return self.expect(symbol);
        }
        Err(self.lexer.error(&format!("'{symbol}' expected (to close '{opener}' at line {line})")))
    }

    fn name(&mut self) -> Parsed<Name> {
        let Token::Name(name) = self.token.clone() else { return Err(self.lexer.error("'<name>' expected")) };
        self.advance()?;
        Ok(name)
    }

    fn names_after(&mut self, first: Name) -> Parsed<Vec<Name>> {
        let mut names = vec![first];
        while self.accept(",")? {
            names.push(self.name()?);
        }
        Ok(names)
    }

    fn descend(&mut self) -> Parsed<()> {
        self.nesting += 1;
        if self.nesting < MAX_NESTING {
            Ok(())
        } else {
            Err(SyntaxError { line: self.lexer.line, message: "chunk has too many syntax levels".into() })
        }
    }

    fn declare(&mut self, name: Name) -> Parsed<Variable> {
        if self.scope.len() - self.current.first_in_scope == MAX_LOCALS {
            return Err(self.lexer.error("function has more than 200 local variables"));
        }
        self.variables.push(VariableInfo { name, is_used: false, is_captured: false, is_assigned: false });
        self.scope.push(self.variables.len() - 1);
        Ok(self.variables.len() - 1)
    }

    fn declare_all(&mut self, names: Vec<Name>) -> Parsed<Vec<Variable>> {
        names.into_iter().map(|name| self.declare(name)).collect()
    }

    fn resolve(&mut self, name: Name) -> Expression {
        let Some(place) = self.scope.iter().rposition(|it| self.variables[*it].name == name) else {
            return Expression::Global(name, self.last_line);
        };
        let info = &mut self.variables[self.scope[place]];
        info.is_used = true;
        info.is_captured |= place < self.current.first_in_scope;
        Expression::Local(self.scope[place])
    }

    fn note_assigned(&mut self, target: &Expression) {
        if let Expression::Local(variable) = target {
            self.variables[*variable].is_assigned = true;
        }
    }

    fn at_block_end(&self) -> bool {
        self.token == Token::End || matches!(self.symbol(), "end" | "else" | "elseif" | "until")
    }

    /// Leaves its variables in scope.
    fn statements(&mut self) -> Parsed<Block> {
        self.descend()?;
        let mut block = Block::new();
        while !self.at_block_end()
            && !matches!(block.last(), Some((_, Statement::Return(_) | Statement::Break)))
        {
            block.push((self.lexer.line, self.statement()?));
            self.accept(";")?;
        }
        self.nesting -= 1;
        Ok(block)
    }

    fn block(&mut self) -> Parsed<Block> {
        let outer = self.scope.len();
        self.statements().inspect(|_| self.scope.truncate(outer))
    }

    fn loop_body(&mut self, names: Vec<Name>, opener: &str, line: Line) -> Parsed<(Vec<Variable>, Block)> {
        self.expect("do")?;
        let outer = self.scope.len();
        let variables = self.declare_all(names)?;
        self.current.loops += 1;
        let body = self.statements()?;
        self.current.loops -= 1;
        self.scope.truncate(outer);
        self.close("end", opener, line)?;
        Ok((variables, body))
    }

    fn statement(&mut self) -> Parsed<Statement> {
        let (line, keyword) = (self.lexer.line, self.symbol());
        let parse = match keyword {
            "if" => Self::if_statement,
            "for" => Self::for_statement,
            "repeat" => Self::repeat_statement,
            "function" => Self::function_statement,
            "local" => Self::local_statement,
            "while" => |parser: &mut Self, line| {
                Ok(Statement::While(parser.condition()?, parser.loop_body(Vec::new(), "while", line)?.1))
            },
            "do" => |parser: &mut Self, line| {
                let body = parser.block()?;
                parser.close("end", "do", line).map(|()| Statement::Do(body))
            },
            "return" => |parser: &mut Self, _| {
                let is_bare = parser.at_block_end() || parser.symbol() == ";";
                Ok(Statement::Return(if is_bare { Vec::new() } else { parser.expressions()? }))
            },
            "break" => |parser: &mut Self, _| match parser.current.loops {
                0 => Err(parser.lexer.error("no loop to break")),
                _ => Ok(Statement::Break),
            },
            _ => return self.call_or_assignment(),
        };
        self.advance()?;
        parse(self, line)
    }

    fn if_statement(&mut self, line: Line) -> Parsed<Statement> {
        let mut branches = Vec::new();
        while branches.is_empty() || self.accept("elseif")? {
            let condition = self.condition()?;
            self.expect("then")?;
            branches.push((condition, self.block()?));
        }
        let otherwise = if self.accept("else")? { self.block()? } else { Block::new() };
        self.close("end", "if", line).map(|()| Statement::If(branches, otherwise))
    }

    fn for_statement(&mut self, line: Line) -> Parsed<Statement> {
        let first = self.name()?;
        if self.accept("=")? {
            let start = self.expression()?;
            self.expect(",")?;
            let limit = self.expression()?;
            let step = if self.accept(",")? { self.expression()? } else { Expression::Number(1.0) };
            let (variables, body) = self.loop_body(vec![first], "for", line)?;
            return Ok(Statement::NumericFor(variables[0], Box::new([start, limit, step]), body));
        }
        let names = self.names_after(first)?;
        self.expect("in")?;
        let sources = self.expressions()?;
        let (variables, body) = self.loop_body(names, "for", line)?;
        Ok(Statement::GenericFor(variables, sources, body))
    }

    fn repeat_statement(&mut self, line: Line) -> Parsed<Statement> {
        let outer = self.scope.len();
        self.current.loops += 1;
        let body = self.statements()?;
        self.current.loops -= 1;
        self.close("until", "repeat", line)?;
        let condition = self.condition()?;
        self.scope.truncate(outer);
        Ok(Statement::Repeat(body, condition))
    }

    fn function_statement(&mut self, line: Line) -> Parsed<Statement> {
        let name = self.name()?;
        let (mut target, mut path, mut is_method) = (self.resolve(name), Vec::new(), false);
        while !is_method && matches!(self.symbol(), "." | ":") {
            is_method = self.advance()? == Token::Symbol(":");
            path.push((Suffix::Index(Expression::String(self.name()?)), line));
        }
        if !path.is_empty() {
            target = Expression::Suffixed(target.into(), path);
        }
        self.note_assigned(&target);
        Ok(Statement::Assign(vec![target], vec![Expression::Function(self.function(is_method, line)?)]))
    }

    fn local_statement(&mut self, line: Line) -> Parsed<Statement> {
        let is_function = self.accept("function")?;
        let first = self.name()?;
        if is_function {
            return Ok(Statement::LocalFunction(self.declare(first)?, self.function(false, line)?));
        }
        let names = self.names_after(first)?;
        let values = if self.accept("=")? { self.expressions()? } else { Vec::new() };
        Ok(Statement::Local(self.declare_all(names)?, values))
    }

    fn call_or_assignment(&mut self) -> Parsed<Statement> {
        let mut targets = Vec::new();
        while targets.is_empty() || self.accept(",")? {
            let target = self.suffixed()?;
            if target.is_call() && targets.is_empty() {
                return Ok(Statement::Call(target));
            }
            if target.is_call()
                || !matches!(target, Expression::Local(_) | Expression::Global(..) | Expression::Suffixed(..))
            {
                return Err(self.lexer.error("syntax error"));
            }
            self.note_assigned(&target);
            targets.push(target);
        }
        self.expect("=")?;
        Ok(Statement::Assign(targets, self.expressions()?))
    }

    /// From the opening parenthesis on.
    fn function(&mut self, is_method: bool, line: Line) -> Parsed<Box<Function>> {
        let inner = OpenFunction { first_in_scope: self.scope.len(), ..OpenFunction::default() };
        let outer = std::mem::replace(&mut self.current, inner);
        let mut names: Vec<Name> = is_method.then(|| Name::from(*b"self")).into_iter().collect();
        self.expect("(")?;
        let (mut more, mut has_varargs) = (self.symbol() != ")", false);
        while more {
            has_varargs = self.accept("...")?;
            if !has_varargs {
                names.push(self.name()?);
            }
            more = !has_varargs && self.accept(",")?;
        }
        self.expect(")")?;
        self.most_parameters = self.most_parameters.max(names.len());
        let parameters = self.declare_all(names)?;
        let arg = if has_varargs { Some((self.declare(Name::from(*b"arg"))?, true)) } else { None };
        self.current.function =
            Function { id: self.function_count, parameters, has_varargs, arg, ..Function::default() };
        self.function_count += 1;
        let body = self.statements()?;
        self.close("end", "function", line)?;
        self.scope.truncate(self.current.first_in_scope);
        Ok(Box::new(Function { body, ..std::mem::replace(&mut self.current, outer).function }))
    }
}
