// Compiled before it runs, so its lines are known only through the source map.
import { Column, DataSource, Entity, PrimaryColumn } from 'typeorm';

@Entity('accounts')
class Account {
  @PrimaryColumn('int') id!: number;
  @Column('int') balance!: number;
}

const source = new DataSource({
  type: 'postgres',
  url: process.env.DATABASE_URL,
  entities: [Account],
  synchronize: true,
});

function transfer(payer: number, payee: number): Promise<void> {
  return source.transaction(async (manager) => {
    await manager.decrement(Account, { id: payer }, 'balance', 5); // in the cycle
    await manager.increment(Account, { id: payee }, 'balance', 5); // in the cycle
  });
}

async function main(): Promise<void> {
  await source.initialize();
  await source.query('INSERT INTO accounts VALUES (1, 100), (2, 100)');
  await transfer(1, 2);
  await transfer(2, 1);
  await source.destroy();
}

main();
