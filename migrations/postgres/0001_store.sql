create table gate_objects (
  digest text primary key,
  body bytea not null
);

create table gate_ledger (
  agent text not null,
  generation integer not null check (generation > 0),
  hash text not null,
  body text not null,
  primary key (agent, generation)
);

create table gate_trials (
  subject text collate "C" not null,
  slot text collate "C" not null,
  created_ms bigint not null,
  body text not null,
  primary key (subject, slot)
);

create function gate_refuse_change() returns trigger language plpgsql as $$
begin
  raise exception '% is append-only', tg_table_name;
end
$$;

create trigger gate_objects_append_only before update or delete or truncate on gate_objects
for each statement execute function gate_refuse_change();

create trigger gate_ledger_append_only before update or delete or truncate on gate_ledger
for each statement execute function gate_refuse_change();

create table gate_documents (
  collection text not null,
  id text not null,
  revision integer not null,
  state text not null,
  expires_ms bigint not null,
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
