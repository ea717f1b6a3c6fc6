create table gate_objects (
  digest text primary key,
  body blob not null
);

create table gate_ledger (
  agent text not null,
  generation integer not null check (generation > 0),
  hash text not null,
  body text not null,
  primary key (agent, generation)
);

create table gate_trials (
  subject text not null,
  slot text not null,
  created_ms integer not null,
  body text not null,
  primary key (subject, slot)
);

create trigger gate_objects_no_update before update on gate_objects
begin select raise(abort, 'gate_objects is append-only'); end;

create trigger gate_objects_no_delete before delete on gate_objects
begin select raise(abort, 'gate_objects is append-only'); end;

create trigger gate_ledger_no_update before update on gate_ledger
begin select raise(abort, 'gate_ledger is append-only'); end;

create trigger gate_ledger_no_delete before delete on gate_ledger
begin select raise(abort, 'gate_ledger is append-only'); end;

-- "insert or replace" deletes a row without firing the triggers above.
create trigger gate_objects_no_replace before insert on gate_objects
when exists (select 1 from gate_objects where digest = new.digest)
begin select raise(ignore); end;

create trigger gate_ledger_no_replace before insert on gate_ledger
when exists (select 1 from gate_ledger where agent = new.agent and generation = new.generation)
begin select raise(ignore); end;

create table gate_documents (
  collection text not null,
  id text not null,
  revision integer not null,
  state text not null,
  expires_ms integer not null,
  body text not null,
  primary key (collection, id)
);
create index gate_documents_state on gate_documents (collection, state);
create index gate_documents_expiry on gate_documents (expires_ms);

create table gate_observations (
  stream text not null,
  batch integer not null,
  body text not null,
  primary key (stream, batch)
);
