import catalog.icons
import common.fields
import django.core.validators
import django.db.models.deletion
import variable_maps.checks
from decimal import Decimal
from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
        ('accounts', '0001_initial'),
        ('infrastructure', '0001_initial'),
    ]

    operations = [
        migrations.CreateModel(
            name='ServiceItem',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('global_id', models.CharField(editable=False, max_length=20, unique=True, verbose_name='ID')),
                ('name', models.CharField(max_length=200)),
                ('description', models.TextField(blank=True)),
                ('deploy_seq', models.PositiveIntegerField(default=1)),
                ('rate', models.DecimalField(blank=True, decimal_places=2, help_text='An optional cost for each month.', max_digits=12, null=True, validators=[django.core.validators.MinValueValidator(0)])),
                ('real_type', models.CharField(editable=False, max_length=100)),
            ],
            options={
                'ordering': ['deploy_seq', 'id'],
            },
        ),
        migrations.CreateModel(
            name='ResourceType',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('global_id', models.CharField(editable=False, max_length=20, unique=True, verbose_name='ID')),
                ('name', models.CharField(max_length=200, unique=True)),
                ('label', models.CharField(max_length=200, unique=True)),
            ],
            options={
                'ordering': ['name'],
                'abstract': False,
            },
        ),
        migrations.CreateModel(
            name='ServiceBlueprint',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('global_id', models.CharField(editable=False, max_length=20, unique=True, verbose_name='ID')),
                ('name', models.CharField(max_length=200, unique=True)),
                ('description', models.TextField(blank=True)),
                ('icon', models.CharField(default='package', max_length=50, validators=[catalog.icons.check_icon])),
                ('labels', models.JSONField(blank=True, default=list)),
                ('status', models.CharField(choices=[('ACTIVE', 'Active'), ('HISTORICAL', 'Retired')], default='ACTIVE', max_length=10)),
                ('resource_name_template', models.CharField(blank=True, help_text='For example web-{{ group.name|lower }}-00X. Zeros followed by X become a counter.', max_length=500, validators=[variable_maps.checks.check_name_template])),
                ('any_group_can_deploy', models.BooleanField(default=False, verbose_name='every group may order')),
                ('default_days', models.DecimalField(blank=True, decimal_places=6, help_text='What is ordered is then destroyed. Empty is the longest lifetime, or for ever.', max_digits=11, null=True, validators=[django.core.validators.MinValueValidator(Decimal('0.000001')), django.core.validators.MaxValueValidator(Decimal('36500'))], verbose_name='lifetime in days')),
                ('max_days', models.DecimalField(blank=True, decimal_places=6, help_text='How far an owner can extend it. Empty is no limit.', max_digits=11, null=True, validators=[django.core.validators.MinValueValidator(Decimal('0.000001')), django.core.validators.MaxValueValidator(Decimal('36500'))], verbose_name='longest lifetime in days')),
                ('drift_hours', models.DecimalField(blank=True, decimal_places=6, help_text='Empty checks only when someone asks.', max_digits=11, null=True, validators=[django.core.validators.MinValueValidator(Decimal('0.000001')), django.core.validators.MaxValueValidator(Decimal('36500'))], verbose_name='hours between drift checks')),
                ('groups', models.ManyToManyField(blank=True, related_name='blueprints', to='accounts.group', verbose_name='groups that may order')),
                ('resource_type', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='blueprints', to='catalog.resourcetype')),
            ],
            options={
                'ordering': ['name'],
                'abstract': False,
            },
        ),
        migrations.CreateModel(
            name='GenericJobServiceItem',
            fields=[
                ('serviceitem_ptr', models.OneToOneField(auto_created=True, on_delete=django.db.models.deletion.CASCADE, parent_link=True, primary_key=True, serialize=False, to='catalog.serviceitem')),
                ('resource_name_template', models.CharField(blank=True, help_text='For example web-{{ group.name|lower }}-00X. Zeros followed by X become a counter.', max_length=500, validators=[variable_maps.checks.check_name_template])),
            ],
            options={
                'abstract': False,
            },
            bases=('catalog.serviceitem',),
        ),
        migrations.AddField(
            model_name='serviceitem',
            name='blueprint',
            field=models.ForeignKey(null=True, on_delete=django.db.models.deletion.SET_NULL, to='catalog.serviceblueprint'),
        ),
        migrations.CreateModel(
            name='BlueprintParameter',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.CharField(max_length=200, validators=[django.core.validators.RegexValidator('^[A-Za-z][A-Za-z0-9_]*\\Z', 'Use letters, digits and underscores, starting with a letter.')])),
                ('value', common.fields.EncryptedJSONField(blank=True, null=True)),
                ('blueprint', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='parameters', to='catalog.serviceblueprint')),
            ],
            options={
                'ordering': ['id'],
            },
        ),
        migrations.CreateModel(
            name='ItemEnvironment',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('parameters', common.fields.EncryptedJSONField(blank=True, default=dict)),
                ('environment', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='attachments', to='infrastructure.environment')),
                ('item', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='attachments', to='catalog.genericjobserviceitem')),
            ],
            options={
                'ordering': ['environment__name'],
            },
        ),
        migrations.AddField(
            model_name='genericjobserviceitem',
            name='enabled_environments',
            field=models.ManyToManyField(related_name='build_items', through='catalog.ItemEnvironment', to='infrastructure.environment'),
        ),
        migrations.AddField(
            model_name='genericjobserviceitem',
            name='resource_type',
            field=models.ForeignKey(help_text='The kind of object that stands for this item once it is ordered.', on_delete=django.db.models.deletion.PROTECT, related_name='build_items', to='catalog.resourcetype'),
        ),
        migrations.AddConstraint(
            model_name='serviceitem',
            constraint=models.UniqueConstraint(fields=('blueprint', 'name'), name='one_item_of_each_name'),
        ),
        migrations.AddConstraint(
            model_name='blueprintparameter',
            constraint=models.UniqueConstraint(fields=('blueprint', 'name'), name='one_blueprint_parameter'),
        ),
        migrations.AddConstraint(
            model_name='itemenvironment',
            constraint=models.UniqueConstraint(fields=('item', 'environment'), name='attached_once'),
        ),
    ]
