//! Running scripts.

use super::prelude::*;
use crate::script::{Host, Limits, Progress, Request, Vm};

impl Host for Server {
    fn serve(&mut self, request: Request, words: Args, out: &mut Reply) {
        let Request::Command(protocol) = request;
        out.protocol = protocol;
        match crate::server::admission::resolve(super::find(words[0]), words) {
            Ok(command) => self.call_on_behalf(command, words, out),
            Err(error) => self.reply_error(&error, out),
        }
    }
}

pub fn eval(s: &mut Server, args: Args, out: &mut Reply) -> Outcome {
    let key_count = saturated(integer(args[2])?).min(args.len() - 3);
    let mut vm = s.vm.take().unwrap_or_else(|| Box::new(Vm::default()));
    let script = vm.compile(args[1], b"");
    if let Ok(script) = &script {
        vm.start(script.clone(), &args[3..], key_count, Limits { work: 1 << 30, memory: 256 << 20 });
        while vm.run(s, 1 << 20, out) == Progress::Paused {}
    }
    s.vm = Some(vm);
    script
        .map(drop)
        .map_err(|message| Error::join(&[b"ERR Error compiling script (new function): ", &message]))
}
