import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
        ('accounts', '0001_initial'),
        ('catalog', '0001_initial'),
        ('infrastructure', '0001_initial'),
        ('jobs', '0001_initial'),
        ('resources', '0001_initial'),
    ]

    operations = [
        migrations.CreateModel(
            name='Order',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('global_id', models.CharField(editable=False, max_length=20, unique=True, verbose_name='ID')),
                ('name', models.CharField(max_length=300)),
                ('status', models.CharField(choices=[('PENDING', 'Awaiting approval'), ('DENIED', 'Denied'), ('ACTIVE', 'In progress'), ('SUCCESS', 'Succeeded'), ('FAILURE', 'Failed'), ('CANCELED', 'Cancelled')], default='ACTIVE', max_length=10)),
                ('parameters', models.JSONField(default=dict)),
                ('rate', models.DecimalField(decimal_places=2, default=0, max_digits=14)),
                ('created', models.DateTimeField(auto_now_add=True)),
                ('decision_reason', models.TextField(blank=True)),
                ('decided', models.DateTimeField(null=True)),
                ('idempotency_key', models.CharField(blank=True, max_length=255)),
                ('request_digest', models.CharField(blank=True, max_length=64)),
                ('blueprint', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='orders', to='catalog.serviceblueprint')),
                ('decided_by', models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to='accounts.userprofile')),
                ('group', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='orders', to='accounts.group')),
                ('job', models.OneToOneField(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='order', to='jobs.job')),
                ('owner', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='orders', to='accounts.userprofile')),
                ('resource', models.OneToOneField(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='order', to='resources.resource')),
            ],
            options={
                'ordering': ['-id'],
            },
        ),
        migrations.CreateModel(
            name='OrderItem',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('global_id', models.CharField(editable=False, max_length=20, unique=True, verbose_name='ID')),
                ('parameters', models.JSONField(default=dict)),
                ('rate', models.DecimalField(decimal_places=2, default=0, max_digits=12)),
                ('environment', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='order_items', to='infrastructure.environment')),
                ('order', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='items', to='orders.order')),
                ('service_item', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='order_items', to='catalog.serviceitem')),
            ],
            options={
                'ordering': ['id'],
            },
        ),
        migrations.CreateModel(
            name='ServerReservation',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('servers', models.PositiveIntegerField()),
                ('job', models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, related_name='server_reservation', to='jobs.job')),
            ],
        ),
        migrations.AddConstraint(
            model_name='order',
            constraint=models.UniqueConstraint(condition=models.Q(('idempotency_key', ''), _negated=True), fields=('owner', 'idempotency_key'), name='one_order_for_each_key'),
        ),
    ]
